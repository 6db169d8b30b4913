//! Anthropic's Messages API.

use std::num::NonZeroU32;

use serde::Deserialize;
use serde_json::{Value, json};

use super::Call;
use super::wire::{Answer, Api, Incoming, Prompt, Refusal, check_claude_schema, require};

pub(super) struct Messages;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Body {
    model: String,
    max_tokens: NonZeroU32,
    #[serde(default)]
    system: Vec<Block>,
    messages: [Message; 1],
    output_config: Option<OutputConfig>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum Block {
    Text { text: String, cache_control: Option<Value> },
}

#[derive(Deserialize)]
#[serde(tag = "role", rename_all = "snake_case", deny_unknown_fields)]
enum Message {
    User { content: String },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OutputConfig {
    format: Format,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum Format {
    JsonSchema { schema: Value },
}

impl Api for Messages {
    fn name(&self) -> &'static str {
        "anthropic"
    }

    fn read(&self, incoming: &Incoming) -> Result<Prompt, Refusal> {
        if !incoming.header("authorization").starts_with("Bearer ") && incoming.header("x-api-key").is_empty() {
            return Err(Refusal { status: 401, message: "an API key is required".to_owned() });
        }
        require(!incoming.header("anthropic-version").is_empty(), "anthropic-version: header is required")?;
        let body: Body = incoming.parse()?;
        let [Message::User { content: user }] = body.messages;
        require(!user.trim().is_empty(), "messages: content must be non-empty")?;
        let (mut system, mut cacheable) = (String::new(), false);
        for Block::Text { text, cache_control } in body.system {
            require(!text.trim().is_empty(), "system: text content blocks must be non-empty")?;
            require(cache_control.iter().all(|cache| cache["type"] == "ephemeral"), "cache_control: unknown type")?;
            system += &text;
            cacheable = cache_control.is_some();
        }
        if let Some(OutputConfig { format: Format::JsonSchema { schema } }) = &body.output_config {
            check_claude_schema(schema)?;
        }
        let structured = body.output_config.is_some();
        Ok(Prompt {
            call: Call { model: body.model, system, user, structured, max_tokens: body.max_tokens.get() },
            cacheable,
        })
    }

    fn answer(&self, answer: &Answer) -> Value {
        json!({
            "id": "msg_scripted",
            "type": "message",
            "role": "assistant",
            "model": answer.model,
            "content": [
                {"type": "thinking", "thinking": "Reading the change.", "signature": "scripted"},
                {"type": "text", "text": answer.text},
            ],
            "stop_reason": answer.stop,
            "stop_sequence": null,
            "usage": {
                "input_tokens": answer.input,
                "cache_read_input_tokens": answer.cache_read,
                "cache_creation_input_tokens": answer.cache_write,
                "output_tokens": answer.output,
            },
        })
    }

    fn error(&self, status: u16, message: &str) -> Value {
        let kind = match status {
            401 => "authentication_error",
            402 => "billing_error",
            403 => "permission_error",
            404 => "not_found_error",
            429 => "rate_limit_error",
            504 => "timeout_error",
            529 => "overloaded_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        json!({"type": "error", "error": {"type": kind, "message": message}, "request_id": "req_scripted"})
    }
}
