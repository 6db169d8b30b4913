//! A request taken apart, and a reply being built. A list is always paged.

use std::collections::BTreeMap;

use http::HeaderMap;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use crate::github::apps::Scope;
use crate::github::faults::Fault;

pub(super) type Answer = Result<Reply, Reply>;

pub(super) enum Caller {
    Anonymous,
    App(u64),
    Installation(Scope),
    Person(String),
}

pub(super) struct Request {
    pub method: String,
    pub path: String,
    /// The path and query.
    pub target: String,
    pub query: BTreeMap<String, String>,
    headers: HeaderMap,
    pub bytes: Vec<u8>,
    pub body: Value,
    pub caller: Caller,
    pub fault: Option<Fault>,
}

impl Request {
    pub fn read(request: http::Request<Vec<u8>>) -> Self {
        let (head, bytes) = request.into_parts();
        // Enterprise Server's addresses work too.
        let path = head.uri.path();
        let path = if path == "/api/graphql" { "/graphql" } else { path.strip_prefix("/api/v3").unwrap_or(path) };
        Self {
            method: head.method.to_string(),
            path: path.into(),
            target: head.uri.query().map_or_else(|| path.into(), |query| format!("{path}?{query}")),
            query: form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).into_owned().collect(),
            headers: head.headers,
            body: serde_json::from_slice(&bytes).unwrap_or_default(),
            bytes,
            caller: Caller::Anonymous,
            fault: None,
        }
    }

    pub fn segments(&self) -> Vec<String> {
        self.path.split('/').skip(1).map(|part| percent_decode_str(part).decode_utf8_lossy().into()).collect()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn wants_raw(&self) -> bool {
        self.header("accept").is_some_and(|accept| accept.contains(".raw"))
    }

    pub fn param(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    pub fn count(&self, name: &str) -> Option<usize> {
        self.param(name)?.parse().ok().filter(|count| *count > 0)
    }

    /// A string of the body, or the empty one.
    pub fn text(&self, name: &str) -> &str {
        self.body[name].as_str().unwrap_or_default()
    }

    pub fn per_page(&self) -> usize {
        self.count("per_page").unwrap_or(30).min(100)
    }

    /// Whether the query's `state` takes in something that is open, or closed.
    pub fn wants_state(&self, open: bool) -> bool {
        ["all", if open { "open" } else { "closed" }].contains(&self.param("state").unwrap_or("open"))
    }

    /// This request with one parameter changed, as an item of a `Link` header.
    pub fn link(&self, site: &str, name: &str, value: impl ToString, relation: &str) -> String {
        let mut query = self.query.clone();
        query.insert(name.into(), value.to_string());
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
        format!("<{site}{}?{query}>; rel=\"{relation}\"", self.path)
    }

    pub fn page<T>(&self, site: &str, items: impl IntoIterator<Item = T>, show: impl Fn(T) -> Value) -> Reply {
        let items: Vec<T> = items.into_iter().collect();
        let (size, page, total) = (self.per_page(), self.count("page").unwrap_or(1), items.len());
        let last = total.div_ceil(size);
        let links =
            [(page > 1, page - 1, "prev"), (page < last, page.saturating_add(1), "next"), (page < last, last, "last")];
        let links = links.iter().filter(|link| link.0).map(|(_, page, to)| self.link(site, "page", page, to));
        let links = links.collect::<Vec<_>>().join(", ");
        let shown = items.into_iter().skip(size.saturating_mul(page - 1)).take(size).map(show).collect();
        let reply = Reply { total: total as u32, ..Reply::ok(shown) };
        if links.is_empty() { reply } else { reply.header("link", &links) }
    }
}

#[derive(Default)]
pub(super) struct Reply {
    pub status: u16,
    headers: Vec<(String, String)>,
    pub json: Value,
    raw: Box<[u8]>,
    /// The length of the whole list, if this is a page.
    total: u32,
}

impl Reply {
    pub fn new(status: u16, json: Value) -> Self {
        Self { status, json, ..Self::default() }
    }

    pub fn ok(json: Value) -> Self {
        Self::new(200, json)
    }

    pub fn raw(bytes: &[u8]) -> Self {
        Self { status: 200, raw: bytes.into(), ..Self::default() }.header("content-type", "application/octet-stream")
    }

    pub fn redirect(location: &str) -> Self {
        Self::new(302, Value::Null).header("location", location)
    }

    pub fn error(status: u16, message: &str) -> Self {
        let manual = "https://docs.github.com/rest";
        Self::new(status, json!({ "message": message, "documentation_url": manual, "status": status.to_string() }))
    }

    pub fn not_found() -> Self {
        Self::error(404, "Not Found")
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn with(mut self, name: &str, value: Value) -> Self {
        self.json[name] = value;
        self
    }

    /// Puts a page under `name`, beside the count of the whole list.
    pub fn counted(mut self, name: &str) -> Self {
        let page = std::mem::replace(&mut self.json, json!({ "total_count": self.total }));
        self.with(name, page)
    }

    pub fn into_response(self) -> http::Response<Vec<u8>> {
        let response = http::Response::builder().status(self.status);
        let response = self.headers.iter().fold(response, |response, (name, value)| response.header(name, value));
        let response = match self.json {
            Value::Null => response.body(self.raw.into()),
            json => response.header("content-type", "application/json; charset=utf-8").body(json.to_string().into()),
        };
        response.unwrap_or_else(|error| {
            Self::error(500, &format!("the planned reply is not HTTP: {error}")).into_response()
        })
    }
}

/// An exchange for the contract test, with no secret in it.
pub(super) fn recorded(request: &Request, reply: &Reply) -> Value {
    let hidden = |json: &Value| {
        let mut json = json.clone();
        for name in ["pem", "token", "secret", "client_secret", "webhook_secret"] {
            if let Some(secret) = json.get_mut(name).filter(|secret| secret.is_string()) {
                *secret = "hidden".into();
            }
        }
        json
    };
    json!({
        "method": request.method, "path": request.path, "query": request.query, "request": hidden(&request.body),
        "status": reply.status, "response": hidden(&reply.json), "raw": request.wants_raw(),
    })
}
