//! Amazon Bedrock's Converse API. It checks a signature's scope, not the signature.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use serde::Deserialize;
use serde_json::{Value, json};

use super::Call;
use super::wire::{
    Answer, Api, Blocks, Incoming, Prompt, Refusal, check_claude_schema, check_claude_thinking, require,
};

pub(super) struct Converse;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Body {
    #[serde(default)]
    system: Vec<Block>,
    messages: [Message; 1],
    inference_config: InferenceConfig,
    #[serde(default)]
    output_config: OutputConfig,
    #[serde(default)]
    additional_model_request_fields: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Block {
    Text(String),
    CachePoint(Value),
}

#[derive(Deserialize)]
#[serde(tag = "role", rename_all = "snake_case", deny_unknown_fields)]
enum Message {
    User { content: Vec<Block> },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct InferenceConfig {
    max_tokens: NonZeroU32,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct OutputConfig {
    text_format: Option<Format>,
    effort: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum Format {
    JsonSchema { structure: Value },
}

fn read_blocks(listed: Vec<Block>, blocks: &mut Blocks) -> Result<String, Refusal> {
    let mut whole = String::new();
    for block in listed {
        match block {
            Block::Text(text) => blocks.add(&mut whole, &text)?,
            Block::CachePoint(point) => {
                require(point["type"] == "default", "cachePoint: unknown type").and_then(|()| blocks.cache())?;
            }
        }
    }
    Ok(whole)
}

impl Api for Converse {
    fn name(&self) -> &'static str {
        "bedrock"
    }

    fn read(&self, incoming: &Incoming) -> Result<Prompt, Refusal> {
        let authorization = incoming.header("authorization");
        let signed = authorization.starts_with("AWS4-HMAC-SHA256 ")
            && authorization.contains("/bedrock/aws4_request")
            && !incoming.header("x-amz-date").is_empty();
        if !signed {
            return Err(Refusal { status: 403, message: "Missing Authentication Token".to_owned() });
        }
        let body: Body = incoming.parse()?;
        let [Message::User { content }] = body.messages;
        let mut blocks = Blocks::default();
        let (system, user) = (read_blocks(body.system, &mut blocks)?, read_blocks(content, &mut blocks)?);
        if let Some(Format::JsonSchema { structure }) = &body.output_config.text_format {
            let schema = structure["jsonSchema"]["schema"].as_str().and_then(|text| serde_json::from_str(text).ok());
            require(schema.is_some(), "jsonSchema.schema must be a string of JSON")?;
            check_claude_schema(&schema.unwrap_or_default())?;
        }
        let (model, config) = (incoming.model_in_path.clone().unwrap_or_default(), body.output_config);
        check_claude_thinking(&model, &body.additional_model_request_fields["thinking"], config.effort.as_deref())?;
        let call = Call::new(model, system, user, config.text_format.is_some(), body.inference_config.max_tokens.get());
        Ok(Prompt { call, cache_points: blocks.cache_points })
    }

    fn answer(&self, answer: &Answer) -> Value {
        json!({
            "output": {"message": {"role": "assistant", "content": [
                {"reasoningContent": {"reasoningText": {"text": "Reading the change."}}},
                {"text": answer.text},
            ]}},
            "stopReason": if answer.stop == "refusal" { "content_filtered" } else { answer.stop },
            "usage": {
                "inputTokens": answer.input,
                "cacheReadInputTokens": answer.cache_read,
                "cacheWriteInputTokens": answer.cache_write,
                "outputTokens": answer.output,
                "totalTokens": answer.prompt() + answer.output,
            },
            "metrics": {"latencyMs": 1},
        })
    }

    fn error(&self, _status: u16, message: &str) -> Value {
        json!({"message": message})
    }

    fn headers(&self, status: u16) -> BTreeMap<String, String> {
        let kind = match status {
            200 => return BTreeMap::new(),
            403 => "AccessDeniedException",
            404 => "ResourceNotFoundException",
            408 => "ModelTimeoutException",
            424 => "ModelErrorException",
            429 => "ThrottlingException",
            503 => "ServiceUnavailableException",
            500.. => "InternalServerException",
            _ => "ValidationException",
        };
        BTreeMap::from([("x-amzn-errortype".to_owned(), kind.to_owned())])
    }
}
