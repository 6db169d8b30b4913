//! The page on loopback that carries a manifest to GitHub and brings the code back.
//!
//! It answers only to its own host name and to whoever knows the state. Handlers only hand a visit over, so a
//! browser that goes away can't interrupt the storing of a key.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Query, State};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use gavel_pipeline::Failure;
use http::header::{CACHE_CONTROL, HOST, REFERRER_POLICY};
use http::{HeaderMap, StatusCode};
use serde::Deserialize;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use url::Url;

use crate::gate::random;

/// GitHub gives the whole flow an hour.
const FLOW_TIMEOUT: Duration = Duration::from_hours(1);
const LAST_REPLY: Duration = Duration::from_secs(2);

pub(super) struct Page {
    pub url: String,
    pub state: String,
    visits: mpsc::Receiver<Visit>,
    stop: oneshot::Sender<()>,
    server: JoinHandle<()>,
}

pub(super) struct Visit {
    /// Present when GitHub has created an App.
    pub code: Option<String>,
    reply: oneshot::Sender<String>,
}

struct PageState {
    host: String,
    state: String,
    visits: mpsc::Sender<Visit>,
}

#[derive(Deserialize)]
struct Parameters {
    state: Option<String>,
    code: Option<String>,
}

impl Page {
    pub async fn open(port: u16) -> Result<Self, Failure> {
        let taken = |error| Failure::permanent(format!("port {port} can't be listened on: {error}"));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(taken)?;
        let (host, state) = (listener.local_addr().map_err(taken)?.to_string(), random()?);
        let ((sender, visits), (stop, stopped)) = (mpsc::channel(1), oneshot::channel());
        let url = format!("http://{host}/");
        let page = Arc::new(PageState { host, state: state.clone(), visits: sender });
        let serve = axum::serve(listener, Router::new().route("/", get(visit)).with_state(page));
        let server = tokio::spawn(async { drop(serve.with_graceful_shutdown(async { drop(stopped.await) }).await) });
        Ok(Self { url, state, visits, stop, server })
    }

    pub async fn visit(&mut self) -> Result<Visit, Failure> {
        let visit = timeout(FLOW_TIMEOUT, self.visits.recv()).await.ok().flatten();
        visit.ok_or_else(|| Failure::permanent("no App was created within an hour: run the command again"))
    }

    /// Lets the last reply reach the browser.
    pub async fn close(self) {
        drop((self.stop, self.visits));
        drop(timeout(LAST_REPLY, self.server).await);
    }
}

impl Visit {
    /// `action` assumes that the owner is an organisation. `personal` has that owner's name and the URL for a person.
    pub fn show_form(self, action: &Url, personal: Option<(&str, Url)>, manifest: &Value) {
        let name = escaped(manifest["name"].as_str().unwrap_or_default());
        let otherwise = personal.map(|(owner, action)| {
            format!(
                "<p>It will belong to the organisation {owner}, as the first App does. If {owner} is your personal \
                 account: <button formaction=\"{}\">Create it there</button>",
                escaped(action.as_str()),
                owner = escaped(owner),
            )
        });
        self.show(&format!(
            "<p>GitHub will ask you to confirm the App, and lets you change its name.\
             <form method=\"post\" action=\"{}\"><input type=\"hidden\" name=\"manifest\" value=\"{}\">\
             <button>Create {name} on GitHub</button>{}</form>",
            escaped(action.as_str()),
            escaped(&manifest.to_string()),
            otherwise.unwrap_or_default(),
        ));
    }

    pub fn show_links(self, installs: impl Iterator<Item = (String, String)>) {
        let link =
            |(slug, url): (String, String)| format!("<li><a href=\"{}\">Install {}</a>", escaped(&url), escaped(&slug));
        let links: String = installs.map(link).collect();
        self.show(&format!("<p>The keys are stored. The terminal shows the steps that follow these.<ul>{links}</ul>"));
    }

    fn show(self, body: &str) {
        drop(self.reply.send(format!(
            "<!doctype html><html lang=\"en\"><meta name=\"color-scheme\" content=\"light dark\"><title>Set up Gavel</title>\
             <body style=\"font: 1.1rem/1.5 system-ui; max-width: 36rem; margin: 4rem auto\"><h1>Set up Gavel</h1>{body}"
        )));
    }
}

async fn visit(State(page): State<Arc<PageState>>, headers: HeaderMap, Query(given): Query<Parameters>) -> Response {
    let state = given.state.unwrap_or_default();
    let knows_state = aws_lc_rs::constant_time::verify_slices_are_equal(state.as_bytes(), page.state.as_bytes());
    if knows_state.is_err() || headers.get(HOST).is_none_or(|host| *host != page.host) {
        return (StatusCode::FORBIDDEN, "Open the address that Gavel printed.").into_response();
    }
    let (reply, replied) = oneshot::channel();
    drop(page.visits.send(Visit { code: given.code, reply }).await);
    match replied.await {
        Ok(page) => ([(REFERRER_POLICY, "no-referrer"), (CACHE_CONTROL, "no-store")], Html(page)).into_response(),
        Err(_) => (StatusCode::GONE, "Setup has stopped. The terminal says why.").into_response(),
    }
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;")
}
