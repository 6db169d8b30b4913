//! Anthropic's Messages API.

use std::num::NonZeroU32;

use serde::Deserialize;
use serde_json::{Value, json};

use super::Call;
use super::wire::{
    Answer, Api, Block, Blocks, Content, Incoming, Prompt, Refusal, check_claude_schema, check_claude_thinking, require,
};

pub(super) struct Messages;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Body {
    model: String,
    max_tokens: NonZeroU32,
    #[serde(default)]
    system: Vec<Block>,
    messages: [Message; 1],
    #[serde(default)]
    output_config: OutputConfig,
    /// The older name of `output_config.format`, which LiteLLM sends.
    output_format: Option<Format>,
    #[serde(default)]
    thinking: Value,
    #[serde(rename = "stream")]
    _stream: Option<bool>,
}

#[derive(Deserialize)]
#[serde(tag = "role", rename_all = "snake_case", deny_unknown_fields)]
enum Message {
    User { content: Content },
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct OutputConfig {
    format: Option<Format>,
    effort: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum Format {
    JsonSchema { schema: Value },
}

fn read_blocks(listed: Vec<Block>, blocks: &mut Blocks) -> Result<String, Refusal> {
    let mut whole = String::new();
    for Block::Text { text, cache_control, prompt_cache_breakpoint } in listed {
        require(prompt_cache_breakpoint.is_none(), "prompt_cache_breakpoint: Extra inputs are not permitted")?;
        blocks.add(&mut whole, &text)?;
        if let Some(cache) = cache_control {
            require(cache["type"] == "ephemeral", "cache_control: unknown type").and_then(|()| blocks.cache())?;
        }
    }
    Ok(whole)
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
        let [Message::User { content }] = body.messages;
        let mut blocks = Blocks::default();
        let (system, user) = (read_blocks(body.system, &mut blocks)?, read_blocks(content.parts(), &mut blocks)?);
        require(!user.is_empty(), "messages: content must be non-empty")?;
        let format = body.output_config.format.or(body.output_format);
        if let Some(Format::JsonSchema { schema }) = &format {
            check_claude_schema(schema)?;
        }
        check_claude_thinking(&body.model, &body.thinking, body.output_config.effort.as_deref())?;
        let has_format = format.is_some();
        Ok(Prompt {
            call: Call::new(body.model, system, user, has_format, body.max_tokens.get()),
            cache_points: blocks.cache_points,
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
            "stop_details": answer.category.map(|category| json!({"type": "refusal", "category": category})),
            "stop_sequence": null,
            "usage": {
                "input_tokens": answer.input,
                "cache_read_input_tokens": answer.cache_read,
                "cache_creation_input_tokens": answer.cache_write,
                "output_tokens": answer.output,
            },
        })
    }

    fn events(&self, answer: &Answer) -> Vec<Value> {
        let mut message = self.answer(answer);
        let stop =
            json!({"stop_reason": message["stop_reason"].take(), "stop_details": message["stop_details"].take()});
        (message["content"], message["usage"]["output_tokens"]) = (json!([]), json!(1));
        let start = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
        let delta = |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
        let mut events = vec![
            json!({"type": "message_start", "message": message}),
            start(0, json!({"type": "thinking", "thinking": "", "signature": ""})),
            json!({"type": "ping"}),
            delta(0, json!({"type": "thinking_delta", "thinking": "Reading the change."})),
            json!({"type": "content_block_stop", "index": 0}),
            start(1, json!({"type": "text", "text": ""})),
        ];
        events.extend(answer.pieces().iter().map(|text| delta(1, json!({"type": "text_delta", "text": text}))));
        events.extend([
            json!({"type": "content_block_stop", "index": 1}),
            json!({"type": "message_delta", "delta": stop, "usage": {"output_tokens": answer.output}}),
            json!({"type": "message_stop"}),
        ]);
        events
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
