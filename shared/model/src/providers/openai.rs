//! Chat Completions, as OpenAI and the servers that imitate it speak it.

use gavel_pipeline::Failure;
use http::{HeaderMap, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::reply::other_stop;
use super::{Endpoint, Keys};
use crate::{Completion, ModelId, Request, Stop, Usage};

pub(super) const DEFAULT_URL: &str = "https://api.openai.com/v1";

#[derive(Deserialize)]
struct Chat {
    choices: [Choice; 1],
    usage: Option<Tokens>,
}

#[derive(Deserialize)]
struct Choice {
    message: Message,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Message {
    content: Option<String>,
    refusal: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tokens {
    /// Includes the cached ones.
    prompt_tokens: u64,
    completion_tokens: u64,
    prompt_tokens_details: Option<Cached>,
}

#[derive(Default, Deserialize)]
struct Cached {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
}

impl From<Tokens> for Usage {
    fn from(tokens: Tokens) -> Self {
        let cached = tokens.prompt_tokens_details.unwrap_or_default();
        let (cache_read, cache_write) = (cached.cached_tokens.unwrap_or(0), cached.cache_write_tokens.unwrap_or(0));
        let input = tokens.prompt_tokens.saturating_sub(cache_read).saturating_sub(cache_write);
        Self { input, cache_read, cache_write, output: tokens.completion_tokens }
    }
}

pub(super) async fn complete(
    endpoint: &Endpoint,
    keys: &dyn Keys,
    model: &ModelId,
    request: &Request,
) -> Result<Completion, Failure> {
    let send = async |limit: &str| {
        endpoint.post_with_key(keys, model, "chat/completions", HeaderMap::new(), &body(model, request, limit)).await
    };
    // Local servers may ignore the newer name and answer without end. OpenAI's models refuse the older, also
    // from behind a gateway.
    let mut reply = send(if endpoint.is(DEFAULT_URL) { "max_completion_tokens" } else { "max_tokens" }).await?;
    if reply.status == StatusCode::BAD_REQUEST && reply.error()["param"] == "max_tokens" {
        reply = send("max_completion_tokens").await?;
    }
    let Chat { choices: [Choice { message, finish_reason }], usage } = reply.json(model)?;
    let usage = Usage::from(usage.unwrap_or_default());
    let refusal = message.refusal.filter(|refusal| !refusal.is_empty());
    let stop = match finish_reason.as_deref() {
        _ if refusal.is_some() => other_stop(Some("refusal")),
        Some("stop") => Stop::Finished,
        Some("length") => Stop::CutOff,
        other => other_stop(other),
    };
    Ok(Completion { text: refusal.or(message.content).unwrap_or_default(), stop, usage })
}

fn body(model: &ModelId, request: &Request, limit: &str) -> Value {
    let system = (!request.system.trim().is_empty()).then(|| json!({"role": "system", "content": request.system}));
    let messages: Vec<_> = system.into_iter().chain([json!({"role": "user", "content": request.user})]).collect();
    let mut body = json!({"model": model.name(), "messages": messages, limit: request.max_tokens});
    if let Some(schema) = &request.schema {
        body["response_format"] =
            json!({"type": "json_schema", "json_schema": {"name": "answer", "strict": true, "schema": schema}});
    }
    body
}
