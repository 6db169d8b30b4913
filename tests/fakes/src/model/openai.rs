//! OpenAI's Chat Completions API. Like a local server, it needs no key.

use std::num::NonZeroU32;

use serde::Deserialize;
use serde_json::{Value, json};

use super::Call;
use super::wire::{Answer, Api, Block, Content, Incoming, Prompt, Refusal, check_strict_schema, require};

pub(super) struct Chat;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Body {
    model: String,
    messages: Vec<Message>,
    max_tokens: Option<NonZeroU32>,
    max_completion_tokens: Option<NonZeroU32>,
    response_format: Option<Format>,
    #[serde(rename = "reasoning_effort")]
    _effort: Option<String>,
    #[serde(default)]
    stream: bool,
    stream_options: Option<Value>,
    prompt_cache_options: Option<Value>,
}

#[derive(Deserialize)]
#[serde(tag = "role", rename_all = "snake_case", deny_unknown_fields)]
enum Message {
    System { content: Content },
    User { content: Content },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum Format {
    JsonSchema { json_schema: NamedSchema },
    JsonObject,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NamedSchema {
    name: String,
    schema: Value,
    #[serde(default)]
    strict: bool,
}

impl Api for Chat {
    fn name(&self) -> &'static str {
        "openai"
    }

    fn read(&self, incoming: &Incoming) -> Result<Prompt, Refusal> {
        let body: Body = incoming.parse()?;
        require(!body.messages.is_empty(), "Invalid 'messages': empty array.")?;
        require(
            body.max_tokens.is_none() || body.max_completion_tokens.is_none(),
            "Setting 'max_tokens' and 'max_completion_tokens' at the same time is not supported.",
        )?;
        require(body.stream || body.stream_options.is_none(), "'stream_options' is only allowed with 'stream'.")?;
        if let Some(Format::JsonSchema { json_schema }) = &body.response_format {
            require(!json_schema.name.is_empty(), "Invalid 'response_format.json_schema.name': empty string.")?;
            if json_schema.strict {
                check_strict_schema(&json_schema.schema)?;
            }
        }
        let (mut system, mut user, mut cache_points) = (String::new(), String::new(), Vec::new());
        for message in body.messages {
            let (is_system, content) = match message {
                Message::System { content } => (true, content),
                Message::User { content } => (false, content),
            };
            for Block::Text { text, prompt_cache_breakpoint, .. } in content.parts() {
                *(if is_system { &mut system } else { &mut user }) += &text;
                cache_points.extend(prompt_cache_breakpoint.map(|_| system.len() + user.len()));
            }
        }
        // From GPT-5.6 on, a prefix is cached only up to a mark or the end of the last message.
        let has_breakpoints = ["gpt-5.6", "gpt-6"].iter().any(|name| body.model.contains(name));
        let is_marked = !cache_points.is_empty() || body.prompt_cache_options.is_some();
        require(has_breakpoints || !is_marked, "prompt_cache_breakpoint is not supported on this model")?;
        if !has_breakpoints {
            cache_points.push(system.len());
        } else if body.prompt_cache_options.is_none_or(|options| options["mode"] != "explicit") {
            cache_points.push(system.len() + user.len());
        }
        let max_tokens = body.max_tokens.or(body.max_completion_tokens).map_or(u32::MAX, NonZeroU32::get);
        let call = Call::new(body.model, system, user, body.response_format.is_some(), max_tokens);
        Ok(Prompt { cache_points, call })
    }

    fn answer(&self, answer: &Answer) -> Value {
        let (finish_reason, content, refusal) = match answer.stop {
            "end_turn" => ("stop", Some(answer.text), None),
            "max_tokens" => ("length", Some(answer.text), None),
            "refusal" => ("stop", None, Some("I can't help with that.")),
            other => (other, Some(answer.text), None),
        };
        let mut message = json!({"role": "assistant", "content": content, "refusal": refusal});
        if let Some(reasoning) = answer.reasoning {
            message["reasoning_content"] = json!(reasoning);
        }
        json!({
            "id": "chatcmpl-scripted",
            "object": "chat.completion",
            "created": 1_798_761_600,
            "model": answer.model,
            "choices": [{
                "index": 0,
                "finish_reason": finish_reason,
                "message": message,
            }],
            "usage": {
                "prompt_tokens": answer.prompt(),
                "completion_tokens": answer.output,
                "total_tokens": answer.prompt() + answer.output,
                "prompt_tokens_details": {"cached_tokens": answer.cache_read, "cache_write_tokens": answer.cache_write},
            },
        })
    }

    fn events(&self, answer: &Answer) -> Vec<Value> {
        let mut whole = self.answer(answer);
        let (mut choice, usage) = (whole["choices"][0].take(), whole["usage"].take());
        whole["object"] = json!("chat.completion.chunk");
        let chunk = |choices: Value| {
            let mut chunk = whole.clone();
            chunk["choices"] = choices;
            chunk
        };
        let delta = |delta: Value, end: &Value| chunk(json!([{"index": 0, "delta": delta, "finish_reason": end}]));
        let pieces = if choice["message"]["content"].take().is_null() { Vec::new() } else { answer.pieces() };
        let mut events = vec![delta(choice["message"].take(), &Value::Null)];
        events.extend(pieces.iter().map(|text| delta(json!({"content": text}), &Value::Null)));
        let mut counts = chunk(json!([]));
        counts["usage"] = usage;
        events.extend([delta(json!({}), &choice["finish_reason"]), counts, json!("[DONE]")]);
        events
    }

    fn error(&self, status: u16, message: &str) -> Value {
        let (kind, code) = match status {
            401 => ("invalid_request_error", Some("invalid_api_key")),
            404 => ("invalid_request_error", Some("model_not_found")),
            429 => ("requests", Some("rate_limit_exceeded")),
            500.. => ("server_error", None),
            _ => ("invalid_request_error", None),
        };
        json!({"error": {"message": message, "type": kind, "param": null, "code": code}})
    }
}
