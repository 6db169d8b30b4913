//! Anthropic's Messages API, with structured output and the system text cached.

use gavel_pipeline::Failure;
use http::{HeaderMap, HeaderValue};
use serde::Deserialize;
use serde_json::json;

use super::reply::claude_stop;
use super::{Endpoint, Keys, claude_schema};
use crate::{Completion, ModelId, Request, Usage};

pub(super) const DEFAULT_URL: &str = "https://api.anthropic.com";
const VERSION: &str = "2026-10-21";

#[derive(Deserialize)]
struct Message {
    content: Vec<Block>,
    stop_reason: Option<String>,
    usage: Tokens,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text {
        text: String,
    },
    /// Such as thinking, which is never part of the answer.
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
pub(super) struct Tokens {
    input_tokens: u64,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    output_tokens: u64,
}

impl From<Tokens> for Usage {
    fn from(tokens: Tokens) -> Self {
        Self {
            input: tokens.input_tokens,
            cache_read: tokens.cache_read_input_tokens.unwrap_or(0),
            cache_write: tokens.cache_creation_input_tokens.unwrap_or(0),
            output: tokens.output_tokens,
        }
    }
}

pub(super) async fn complete(
    endpoint: &Endpoint,
    keys: &dyn Keys,
    model: &ModelId,
    request: &Request,
) -> Result<Completion, Failure> {
    let mut body = json!({
        "model": model.name(),
        "max_tokens": request.max_tokens,
        "messages": [{"role": "user", "content": request.user}],
    });
    if !request.system.trim().is_empty() {
        body["system"] = json!([{"type": "text", "text": request.system, "cache_control": {"type": "ephemeral"}}]);
    }
    if let Some(schema) = &request.schema {
        body["output_config"] = json!({"format": {"type": "json_schema", "schema": claude_schema::adapt(schema)}});
    }
    let mut headers = HeaderMap::new();
    headers.insert("anthropic-version", HeaderValue::from_static(VERSION));
    let message: Message = endpoint.post_with_key(keys, model, "v1/messages", headers, &body).await?.json(model)?;
    let texts = message.content.into_iter().filter_map(|block| match block {
        Block::Text { text } => Some(text),
        Block::Other => None,
    });
    Ok(Completion {
        text: texts.collect(),
        stop: claude_stop(message.stop_reason.as_deref()),
        usage: message.usage.into(),
    })
}
