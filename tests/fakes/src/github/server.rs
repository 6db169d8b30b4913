//! The fake behind the client's transport, and behind a port on loopback.

use std::net::Ipv4Addr;
use std::time::Duration;

use async_trait::async_trait;
use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use gavel_github::Transport;
use gavel_pipeline::Failure;
use http::request::Parts;
use http::{Request, Response};
use tokio::net::TcpListener;

use super::FakeGitHub;

#[async_trait]
impl Transport for FakeGitHub {
    async fn send(&self, request: Request<Vec<u8>>) -> Result<Response<Vec<u8>>, Failure> {
        Ok(self.handle(request))
    }

    async fn pause(&self, span: Duration) {
        self.state().paused += span;
    }
}

impl FakeGitHub {
    /// Serves on loopback until the runtime ends, and returns the new [`url`](Self::url). Port 0 takes any free port.
    pub async fn serve(&self, port: u16) -> String {
        self.serve_under(port, "").await
    }

    /// The same, with the API under a path, as it is on GitHub Enterprise Server.
    pub async fn serve_under(&self, port: u16, path: &str) -> String {
        let (url, archive_url) = (self.listen(port, path).await, self.listen(0, "").await);
        let mut state = self.state();
        (state.url, state.archive_url) = (url.clone(), archive_url);
        url
    }

    async fn listen(&self, port: u16, path: &str) -> String {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.expect("the fake GitHub's port is free");
        let url = format!("http://{}{path}", listener.local_addr().expect("a listener has an address"));
        let api = |State(github): State<FakeGitHub>, head: Parts, body: Bytes| async move {
            let delay = github.state().take_delay(head.method.as_str(), &head.uri.to_string());
            if let Some(delay) = delay {
                tokio::time::sleep(delay).await;
            }
            github.handle(Request::from_parts(head, body.to_vec())).map(Body::from)
        };
        let router = Router::new()
            .nest("/_fake", super::control::routes())
            .fallback(api)
            .layer(DefaultBodyLimit::max(100 << 20))
            .with_state(self.clone());
        let router = if path.is_empty() { router } else { Router::new().nest_service(path, router) };
        tokio::spawn(async move { axum::serve(listener, router).await });
        url
    }
}
