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
        let (url, archive_url) = (self.listen(port).await, self.listen(0).await);
        let mut state = self.state();
        (state.url, state.archive_url) = (url.clone(), archive_url);
        url
    }

    async fn listen(&self, port: u16) -> String {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.expect("the fake GitHub's port is free");
        let url = format!("http://{}", listener.local_addr().expect("a listener has an address"));
        let api = |State(github): State<FakeGitHub>, head: Parts, body: Bytes| async move {
            github.handle(Request::from_parts(head, body.to_vec())).map(Body::from)
        };
        let router = Router::new()
            .nest("/_fake", super::control::routes())
            .fallback(api)
            .layer(DefaultBodyLimit::max(100 << 20))
            .with_state(self.clone());
        tokio::spawn(async move { axum::serve(listener, router).await });
        url
    }
}
