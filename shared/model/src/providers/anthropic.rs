//! Anthropic's Messages API, streamed, with structured output and the shared prefix cached.

use http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::{Value, json};

use super::draft::{Dialect, Draft, text};
use super::endpoint::Post;
use super::fitted::Fitted;
use super::schema;
use crate::Usage;

const VERSION: &str = "2026-10-21";

pub(super) fn post(call: &Fitted, workspace: Option<&HeaderValue>) -> Post {
    let mut headers = HeaderMap::new();
    headers.insert("anthropic-version", HeaderValue::from_static(VERSION));
    headers.extend(workspace.map(|id| (HeaderName::from_static("anthropic-workspace-id"), id.clone())));
    Post { path: "v1/messages".into(), headers, body: body(call), dialect: Dialect { read_event, read_body } }
}

fn body(call: &Fitted) -> Value {
    let mut body = json!({
        "model": call.model.name(),
        "max_tokens": call.max_tokens(),
        "messages": [{"role": "user", "content": content(call)}],
    });
    let system = call.system();
    if !system.trim().is_empty() {
        body["system"] = json!([{"type": "text", "text": system, "cache_control": call.cache_mark("ephemeral")}]);
    }
    if let Some(schema) = call.schema() {
        body["output_config"]["format"] = json!({"type": "json_schema", "schema": schema::for_claude(schema)});
    }
    if let Some(effort) = call.effort() {
        body["output_config"]["effort"] = json!(effort);
    }
    if let Some(kind) = call.thinking() {
        body["thinking"] = json!({"type": kind});
    }
    if call.accepts.streams {
        body["stream"] = json!(true);
    }
    body
}

fn content(call: &Fitted) -> Value {
    let request = call.request;
    if request.cache_points.is_empty() {
        return json!(request.user);
    }
    let block = |(text, is_cached)| match is_cached {
        true => json!({"type": "text", "text": text, "cache_control": call.cache_mark("ephemeral")}),
        false => json!({"type": "text", "text": text}),
    };
    request.parts().into_iter().map(block).collect()
}

fn read_body(draft: &mut Draft, message: &Value) -> bool {
    read_usage(&mut draft.usage, &message["usage"]);
    let Some(blocks) = message["content"].as_array() else { return false };
    blocks.iter().for_each(|block| read_block(draft, block));
    read_stop(draft, message);
    true
}

fn read_event(draft: &mut Draft, event: &Value) {
    match text(&event["type"]) {
        "message_start" => read_usage(&mut draft.usage, &event["message"]["usage"]),
        "content_block_start" => read_block(draft, &event["content_block"]),
        "content_block_delta" => read_block(draft, &event["delta"]),
        "message_delta" => {
            read_stop(draft, &event["delta"]);
            read_usage(&mut draft.usage, &event["usage"]);
        }
        "message_stop" => draft.is_complete = true,
        _ => {}
    }
}

fn read_block(draft: &mut Draft, block: &Value) {
    match text(&block["type"]) {
        "text" | "text_delta" => draft.text += text(&block["text"]),
        _ => draft.thinking_bytes += text(&block["thinking"]).len(),
    }
}

fn read_stop(draft: &mut Draft, fields: &Value) {
    let Some(reason) = fields["stop_reason"].as_str() else { return };
    draft.set_stop_reason(reason);
    if reason == "refusal" {
        draft.refusal_category = fields["stop_details"]["category"].as_str().map(str::to_owned);
        draft.refusal_words += text(&fields["stop_details"]["explanation"]);
    }
}

/// Counts are cumulative, and a later event may leave some out.
pub(super) fn read_usage(usage: &mut Usage, tokens: &Value) {
    for (count, name) in [
        (&mut usage.input, "input_tokens"),
        (&mut usage.cache_read, "cache_read_input_tokens"),
        (&mut usage.cache_write, "cache_creation_input_tokens"),
        (&mut usage.output, "output_tokens"),
    ] {
        *count = tokens[name].as_u64().unwrap_or(*count);
    }
}
