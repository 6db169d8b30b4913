//! A model that says what a test tells it to, over the APIs of Anthropic, OpenAI and Bedrock.
//!
//! A request that the vendor would refuse is refused here too, and is not a [`Call`].
//! Over HTTP, `GET /_calls` lists the calls, `DELETE /_calls` forgets them, and `PUT /_script` takes a list of rules:
//!
//! ```json
//! [{"every": 10, "reply": {"status": 429, "headers": {"retry-after": "1"}}},
//!  {"model": "sonnet", "user": "retry(", "times": 1, "reply": {"text": "{", "stop": "max_tokens", "delay_ms": 50}}]
//! ```

mod anthropic;
mod bedrock;
mod openai;
mod script;
mod stream;
mod wire;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post, put};
use axum::{Json, Router};
use http::{HeaderMap, StatusCode, Uri};
use serde::Serialize;
use serde_json::Value;
use tokio::net::TcpListener;

pub use script::{Call, Reply};
use script::{Rule, Script};
use wire::{Answer, Api, Incoming, Prompt};

/// Anthropic's limit on a request.
const MAX_REQUEST_BYTES: usize = 32 << 20;
/// A shorter prefix is not cached.
const MIN_CACHED_TOKENS: u64 = 1024;

/// A request and its response as they crossed the wire.
#[derive(Clone, Debug, Serialize)]
pub struct Exchange {
    /// `anthropic`, `openai` or `bedrock`.
    pub api: &'static str,
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub request: Value,
    pub status: u16,
    pub response_headers: BTreeMap<String, String>,
    pub response: Value,
    /// The data of the events that were sent in place of `response`. Empty unless it was streamed.
    pub events: Vec<Value>,
}

#[derive(Default)]
struct Memory {
    script: Script,
    calls: Vec<Call>,
    exchanges: Vec<Exchange>,
    /// Model and prefix.
    cached: HashSet<(String, String)>,
}

#[derive(Clone)]
pub struct ScriptedModel {
    url: String,
    memory: Arc<Mutex<Memory>>,
}

impl ScriptedModel {
    /// For a caller that serves [`ScriptedModel::router`] itself, at `url`.
    pub fn new(url: impl Into<String>) -> Self {
        Self { url: url.into(), memory: Arc::default() }
    }

    /// Serves on loopback until the runtime ends. Port 0 takes any free port.
    pub async fn start(port: u16) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.expect("the model's port is free");
        let model = Self::new(format!("http://{}", listener.local_addr().expect("a listener has an address")));
        let router = model.router();
        tokio::spawn(async move { axum::serve(listener, router).await });
        model
    }

    pub fn router(&self) -> Router {
        Router::new()
            .route("/v1/messages", endpoint(&anthropic::Messages))
            .route("/v1/chat/completions", endpoint(&openai::Chat))
            .route("/chat/completions", endpoint(&openai::Chat))
            .route("/model/{model}/converse", endpoint(&bedrock::Converse))
            .route("/_script", put(put_script))
            .route("/_calls", get(list_calls).delete(forget_calls))
            .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
            .with_state(self.clone())
    }

    /// The base URL for every provider, without a trailing slash.
    pub fn url(&self) -> String {
        self.url.clone()
    }

    /// Replaces the script for all but the `intent` reviewer, which finds nothing. The calls so far are kept.
    pub fn script(&self, mut script: impl FnMut(&Call) -> Reply + Send + 'static) {
        self.script_all(move |call| if call.is_intent() { Reply::default() } else { script(call) });
    }

    pub fn script_all(&self, script: impl FnMut(&Call) -> Reply + Send + 'static) {
        self.memory().script = Script::new(script);
    }

    pub fn calls(&self) -> Vec<Call> {
        self.memory().calls.clone()
    }

    pub fn exchanges(&self) -> Vec<Exchange> {
        self.memory().exchanges.clone()
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn serve(&self, api: &dyn Api, incoming: Incoming) -> Response {
        let (reply, body, events) = match api.read(&incoming) {
            Ok(Prompt { call, cache_points }) => {
                self.respond(api, Call { body: incoming.body.clone(), ..call }, &cache_points)
            }
            Err(refusal) => (Reply::status(refusal.status), api.error(refusal.status, &refusal.message), Vec::new()),
        };
        let status = reply.status.unwrap_or(200);
        let mut headers = api.headers(status);
        headers.extend(reply.headers.clone());
        self.memory().exchanges.push(Exchange {
            api: api.name(),
            path: incoming.path,
            headers: incoming.headers,
            request: incoming.body,
            status,
            response_headers: headers.clone(),
            response: body.clone(),
            events: events.clone(),
        });
        if reply.delay_ms > 0 {
            tokio::time::sleep(Duration::from_millis(reply.delay_ms)).await;
        }
        let mut response = match body {
            _ if !events.is_empty() => stream::response(events, &reply),
            Value::String(text) => text.into_response(),
            json => Json(json).into_response(),
        };
        *response.status_mut() = StatusCode::from_u16(status).expect("the script gives an HTTP status");
        let headers = HeaderMap::try_from(&HashMap::<_, _>::from_iter(headers));
        response.headers_mut().extend(headers.expect("the script gives HTTP headers"));
        response
    }

    fn respond(&self, api: &dyn Api, call: Call, cache_points: &[usize]) -> (Reply, Value, Vec<Value>) {
        let mut memory = self.memory();
        memory.calls.push(call.clone());
        let reply = memory.script.reply(&call);
        let mut events = reply.events.clone().unwrap_or_default();
        let body = match (&reply.body, reply.status) {
            (Some(body), _) => body.clone(),
            (None, Some(status)) if status != 200 => {
                api.error(status, reply.message.as_deref().unwrap_or("A scripted failure."))
            }
            (None, _) => {
                let text = reply.text_for(&call);
                let prompt = reply.prompt_tokens.unwrap_or(unlike_a_window(tokens(&call.system) + tokens(&call.user)));
                let (whole, mut cache_read, mut cache_write) = (format!("{}{}", call.system, call.user), 0, 0);
                for prefix in cache_points.iter().map(|end| &whole[..*end]) {
                    let size = tokens(prefix).min(prompt);
                    if size >= MIN_CACHED_TOKENS {
                        let is_new = memory.cached.insert((call.model.clone(), prefix.to_owned()));
                        (cache_read, cache_write) = if is_new { (cache_read, size - cache_read) } else { (size, 0) };
                    }
                }
                let answer = Answer {
                    model: &call.model,
                    text: &text,
                    reasoning: reply.reasoning.as_deref(),
                    category: reply.category.as_deref(),
                    stop: reply.stop.as_deref().unwrap_or("end_turn"),
                    input: prompt - cache_read - cache_write,
                    cache_read,
                    cache_write,
                    output: tokens(&text).min(call.max_tokens.into()),
                };
                if call.body["stream"] == true && !reply.unstreamed && events.is_empty() {
                    events = api.events(&answer);
                }
                api.answer(&answer)
            }
        };
        (reply, body, events)
    }
}

/// Gavel checks a count near a round number with a further call. No test should meet that by chance.
fn unlike_a_window(count: u64) -> u64 {
    let is_round = |count: u64| count > 1_000 && [500, 512].iter().any(|step| (count + 3) % step <= 6);
    (count..).find(|count| !is_round(*count)).expect("most counts are not round")
}

fn tokens(text: &str) -> u64 {
    text.len().div_ceil(4) as u64
}

fn endpoint(api: &'static dyn Api) -> MethodRouter<ScriptedModel> {
    post(
        move |State(model): State<ScriptedModel>,
              id: Option<Path<String>>,
              uri: Uri,
              headers: HeaderMap,
              body: Bytes| async move {
            let headers =
                headers.iter().map(|(name, value)| (name.to_string(), value.to_str().unwrap_or("").to_owned()));
            let incoming = Incoming {
                path: uri.path().to_owned(),
                model_in_path: id.map(|Path(id)| id),
                headers: headers.collect(),
                body: serde_json::from_slice(&body).unwrap_or_default(),
            };
            model.serve(api, incoming).await
        },
    )
}

async fn put_script(State(model): State<ScriptedModel>, body: Bytes) -> Response {
    match serde_json::from_slice::<Vec<Rule>>(&body) {
        Ok(rules) if !rules.iter().all(Rule::is_sendable) => {
            (StatusCode::BAD_REQUEST, "a reply has a status or a header that HTTP does not allow").into_response()
        }
        Ok(rules) => {
            model.memory().script = Script::from_rules(rules);
            StatusCode::NO_CONTENT.into_response()
        }
        Err(error) => (StatusCode::BAD_REQUEST, format!("a script is a list of rules: {error}")).into_response(),
    }
}

async fn list_calls(State(model): State<ScriptedModel>) -> Json<Vec<Call>> {
    Json(model.calls())
}

async fn forget_calls(State(model): State<ScriptedModel>) -> StatusCode {
    let mut memory = model.memory();
    memory.calls.clear();
    memory.exchanges.clear();
    StatusCode::NO_CONTENT
}
