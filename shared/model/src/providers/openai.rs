//! Chat Completions, streamed, for OpenAI and compatible servers.

use http::HeaderMap;
use serde_json::{Value, json};

use super::capabilities::SchemaSupport;
use super::draft::{Dialect, Draft, text};
use super::endpoint::Post;
use super::fitted::Fitted;
use super::schema;
use crate::Usage;

pub(super) fn post(call: &Fitted) -> Post {
    let dialect = Dialect { read_event, read_body };
    Post { path: "chat/completions".into(), headers: HeaderMap::new(), body: body(call), dialect }
}

fn body(call: &Fitted) -> Value {
    let system = call.system();
    let system = (!system.trim().is_empty()).then(|| message(call, "system", vec![(&system, true)]));
    let messages = Vec::from_iter(system.into_iter().chain([message(call, "user", call.request.parts())]));
    let cap = if call.accepts.has_completion_cap { "max_completion_tokens" } else { "max_tokens" };
    let mut body = json!({"model": call.model.name(), "messages": messages, cap: call.max_tokens()});
    if let Some(format) = response_format(call) {
        body["response_format"] = format;
    }
    if let Some(effort) = call.effort() {
        body["reasoning_effort"] = json!(effort);
    }
    if call.accepts.has_cache_breakpoints {
        // Otherwise the whole of each request is written to the cache, at a price, though no call may follow it.
        body["prompt_cache_options"] = json!({"mode": "explicit"});
    }
    if call.accepts.streams {
        body["stream"] = json!(true);
        body["stream_options"] = json!({"include_usage": true});
    }
    body
}

/// `parts` are as from [`crate::Request::parts`].
fn message(call: &Fitted, role: &str, parts: Vec<(&str, bool)>) -> Value {
    let part = |(text, is_cached)| match is_cached {
        true => json!({"type": "text", "text": text, "prompt_cache_breakpoint": {"mode": "explicit"}}),
        false => json!({"type": "text", "text": text}),
    };
    let content: Value = match call.accepts.has_cache_breakpoints {
        true => parts.into_iter().map(part).collect(),
        false => String::from_iter(parts.into_iter().map(|(text, _)| text)).into(),
    };
    json!({"role": role, "content": content})
}

fn response_format(call: &Fitted) -> Option<Value> {
    let schema = call.request.schema.as_ref()?;
    let schema = match call.accepts.schema {
        SchemaSupport::Whole => schema.clone(),
        SchemaSupport::WithoutBounds => schema::without_bounds(schema),
        SchemaSupport::AnyObject => return Some(json!({"type": "json_object"})),
        SchemaSupport::None => return None,
    };
    Some(json!({"type": "json_schema", "json_schema": {"name": "answer", "strict": true, "schema": schema}}))
}

fn read_body(draft: &mut Draft, chat: &Value) -> bool {
    draft.usage = usage(&chat["usage"]);
    match chat["choices"].as_array().map(Vec::as_slice) {
        Some([]) => draft.set_no_choices(),
        Some([_]) => read_choice(draft, chat, "message"),
        _ => return false,
    }
    true
}

fn read_event(draft: &mut Draft, chunk: &Value) {
    read_choice(draft, chunk, "delta");
    // The usage comes with the stop reason or after it. Not every server sends `[DONE]` after that.
    draft.is_complete = draft.stop_reason.is_some() && usage(&chunk["usage"]).prompt() > 0;
}

fn read_choice(draft: &mut Draft, chat: &Value, field: &str) {
    let choice = &chat["choices"][0];
    let message = &choice[field];
    draft.text += text(&message["content"]);
    for part in message["content"].as_array().into_iter().flatten() {
        match text(&part["type"]) {
            "text" | "output_text" => draft.text += text(&part["text"]),
            "refusal" => draft.refusal_words += text(&part["refusal"]),
            _ => draft.thinking_bytes += part.to_string().len(),
        }
    }
    draft.thinking_bytes += text(&message["reasoning_content"]).len().max(text(&message["reasoning"]).len());
    draft.refusal_words += text(&message["refusal"]);
    let reason = text(&choice["finish_reason"]);
    if !reason.is_empty() {
        draft.set_stop_reason(reason);
    }
    if !choice["error"].is_null() {
        draft.error = Some(choice["error"].clone());
    } else if reason == "error" {
        draft.error.get_or_insert_with(|| json!("The model stopped with an error."));
    }
    if chat["usage"].is_object() {
        draft.usage = usage(&chat["usage"]);
    }
    draft.is_from_ollama |= chat["system_fingerprint"] == "fp_ollama";
}

fn usage(tokens: &Value) -> Usage {
    let count = |value: &Value| value.as_u64().unwrap_or(0);
    let (prompt, cached) = (count(&tokens["prompt_tokens"]), &tokens["prompt_tokens_details"]);
    let (cache_read, cache_write) = (count(&cached["cached_tokens"]), count(&cached["cache_write_tokens"]));
    // Gemini and xAI count thinking only in the total.
    let output = count(&tokens["completion_tokens"]).max(count(&tokens["total_tokens"]).saturating_sub(prompt));
    let input = prompt.saturating_sub(cache_read).saturating_sub(cache_write);
    Usage { input, cache_read, cache_write, output, ..Usage::default() }
}
