//! Builds requests. Outside text is percent-encoded, and a list is read to its last page. Redirects are followed here,
//! not by reqwest, whose policy can't see the method: no credential and no write may go to another origin.

use std::sync::Arc;
use std::time::Duration;

use gavel_pipeline::{Clock, Failure, Time};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, LOCATION, USER_AGENT};
use http::{HeaderValue, Method, Request, Response, StatusCode};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::mpsc::Sender;
use url::Url;

use crate::reply::Reply;
use crate::transport::{Transport, not_a_url};

pub const DEFAULT_API_URL: &str = "https://api.github.com";
const MAX_PAGES: usize = 1000;
const MAX_REDIRECTS: usize = 5;
/// How long GitHub's installation tokens last, which tells when one was minted.
const TOKEN_LIFE: Duration = Duration::from_hours(1);
/// GitHub may refuse a token until its replicas have it: <https://github.com/octokit/auth-app.js/issues/589>.
const REPLICATION: Duration = Duration::from_secs(10);
const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const PATH: &AsciiSet = &SEGMENT.remove(b'/');

/// The web site that goes with an API.
pub fn site_url(api_url: &str) -> String {
    let api_url = api_url.trim_end_matches('/');
    match api_url.strip_suffix("/api/v3") {
        Some(enterprise_server) => enterprise_server.into(),
        None => api_url.replacen("://api.", "://", 1),
    }
}

/// Encodes one path segment or query value.
pub(crate) fn segment(text: &str) -> String {
    utf8_percent_encode(text, SEGMENT).to_string()
}

/// Encodes text whose slashes separate segments.
pub(crate) fn segments(text: &str) -> String {
    utf8_percent_encode(text, PATH).to_string()
}

#[derive(Clone)]
pub(crate) struct Call {
    method: Method,
    path: String,
    query: String,
    accept: &'static str,
    body: Option<Value>,
    /// If set, a redirect is followed only to a path that holds this.
    within: Option<String>,
    /// If set, the body of a success goes here and not into the reply.
    chunks: Option<Sender<Vec<u8>>>,
}

impl Call {
    pub fn get(path: impl Into<String>) -> Self {
        let accept = "application/vnd.github+json";
        Self {
            method: Method::GET,
            path: path.into(),
            query: String::new(),
            accept,
            body: None,
            within: None,
            chunks: None,
        }
    }

    pub fn write(method: Method, path: impl Into<String>, body: Value) -> Self {
        Self { method, body: Some(body), ..Self::get(path) }
    }

    pub fn delete(path: impl Into<String>) -> Self {
        Self { method: Method::DELETE, ..Self::get(path) }
    }

    pub fn query(mut self, name: &str, value: impl ToString) -> Self {
        let separator = if self.query.is_empty() { "" } else { "&" };
        self.query = format!("{}{separator}{name}={}", self.query, segment(&value.to_string()));
        self
    }

    pub fn page(&self, query: String) -> Self {
        Self { query, ..self.clone() }
    }

    pub fn within(self, path: Option<String>) -> Self {
        Self { within: path, ..self }
    }

    /// Where to send this call next. A renamed repository answers a read with 301 and a write with 307.
    fn redirect(&self, from: &Url, response: &Response<Vec<u8>>) -> Option<Url> {
        let status = response.status();
        let location = response.headers().get(LOCATION).filter(|_| status.is_redirection())?;
        let next = from.join(location.to_str().ok()?).ok()?;
        let is_safe = if self.method == Method::GET {
            next.scheme() == "https" || next.scheme() == from.scheme()
        } else {
            matches!(status, StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT)
                && next.origin() == from.origin()
        };
        (is_safe && self.within.as_ref().is_none_or(|path| next.path().contains(path))).then_some(next)
    }

    pub fn streamed_to(self, chunks: Sender<Vec<u8>>) -> Self {
        Self { chunks: Some(chunks), ..self }
    }

    pub fn raw(self) -> Self {
        Self { accept: "application/vnd.github.raw+json", ..self }
    }
}

#[derive(Clone)]
pub(crate) struct Api {
    base_url: Arc<str>,
    transport: Arc<dyn Transport>,
    clock: Arc<dyn Clock>,
}

impl Api {
    pub fn new(base_url: &str, transport: Arc<dyn Transport>, clock: Arc<dyn Clock>) -> Self {
        Self { base_url: base_url.trim_end_matches('/').into(), transport, clock }
    }

    /// An empty credential is an anonymous call.
    pub async fn send(&self, call: &Call, credential: &SecretString) -> Result<Reply, Failure> {
        let name = format!("{} {}", call.method, call.path);
        // A URL parser would resolve these, encoded or not, and so reach another endpoint.
        if call.path.split('/').any(|part| part == "." || part == "..") {
            return Err(Failure::permanent(format!("{name} has `.` or `..` in its path")));
        }
        let mut url = Url::parse(&self.url(call)).map_err(not_a_url)?;
        let mut credential = credential.clone();
        for _ in 0..=MAX_REDIRECTS {
            let request = Self::request(call, &url, &credential)?;
            let response = match &call.chunks {
                Some(chunks) => self.transport.download(request, chunks).await?,
                None => self.transport.send(request).await?,
            };
            let Some(next) = call.redirect(&url, &response) else {
                return Ok(Reply { call: name, response, received: self.clock.now() });
            };
            if next.origin() != url.origin() {
                credential = SecretString::default();
            }
            url = next;
        }
        Err(Failure::permanent(format!("GitHub redirected {name} more than {MAX_REDIRECTS} times")))
    }

    /// If GitHub refuses a token that is only seconds old, waits and retries with it. A newer token would be refused
    /// too.
    pub async fn send_with_token(&self, call: &Call, token: &SecretString, expires: Time) -> Result<Reply, Failure> {
        let mut age = TOKEN_LIFE.saturating_sub(expires.since(self.clock.now()));
        let mut pause = Duration::from_secs(1);
        loop {
            let reply = self.send(call, token).await?;
            if age >= REPLICATION || !reply.may_be_unknown_token() {
                return Ok(reply);
            }
            self.transport.pause(pause).await;
            age += pause;
            pause += Duration::from_secs(1);
        }
    }

    pub fn page_url(&self, path: &str) -> String {
        format!("{}/{}", site_url(&self.base_url), segments(path))
    }

    fn request(call: &Call, url: &Url, credential: &SecretString) -> Result<Request<Vec<u8>>, Failure> {
        let mut request = Request::builder()
            .method(call.method.clone())
            .uri(url.as_str())
            .header(ACCEPT, call.accept)
            .header(USER_AGENT, concat!("gavel/", env!("CARGO_PKG_VERSION")))
            .header("x-github-api-version", "2022-11-28");
        if !credential.expose_secret().is_empty() {
            let mut bearer = HeaderValue::try_from(format!("Bearer {}", credential.expose_secret()))
                .map_err(|_| Failure::permanent("the GitHub token holds a line break or a control character"))?;
            bearer.set_sensitive(true);
            request = request.header(AUTHORIZATION, bearer);
        }
        if call.body.is_some() {
            request = request.header(CONTENT_TYPE, "application/json");
        }
        let body = call.body.as_ref().map(|body| body.to_string().into_bytes()).unwrap_or_default();
        request.body(body).map_err(not_a_url)
    }

    fn url(&self, call: &Call) -> String {
        // Enterprise Server has REST at `/api/v3` and GraphQL at `/api/graphql`.
        let base = match call.path.as_str() {
            "/graphql" => self.base_url.strip_suffix("/v3").unwrap_or(&self.base_url),
            _ => &self.base_url,
        };
        let separator = if call.query.is_empty() { "" } else { "?" };
        format!("{base}{}{separator}{}", call.path, call.query)
    }
}

/// Sends calls with a credential.
pub(crate) trait Caller: Sync {
    fn send(&self, call: &Call) -> impl Future<Output = Result<Reply, Failure>> + Send;

    /// Every item of a list whose pages are of type `P`.
    fn pages<P: DeserializeOwned, T: Send>(
        &self,
        call: Call,
        items: fn(P) -> Vec<T>,
    ) -> impl Future<Output = Result<Vec<T>, Failure>> + Send {
        async move {
            let mut call = call.query("per_page", 100);
            let mut all = Vec::new();
            for _ in 0..MAX_PAGES {
                let reply = self.send(&call).await?;
                all.extend(items(reply.json()?));
                match reply.next_page() {
                    Some(query) => call = call.page(query),
                    None => return Ok(all),
                }
            }
            Err(Failure::permanent(format!("{} has more than {MAX_PAGES} pages", call.path)))
        }
    }

    fn list<T: DeserializeOwned + Send>(&self, call: Call) -> impl Future<Output = Result<Vec<T>, Failure>> + Send {
        self.pages(call, |page: Vec<T>| page)
    }
}
