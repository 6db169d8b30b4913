//! What the three vendors' APIs have in common.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Call;

/// Schema keywords that Claude refuses, on Anthropic's API and on Bedrock.
const BOUNDS: [&str; 7] = ["minimum", "maximum", "multipleOf", "minLength", "maxLength", "maxItems", "oneOf"];

pub(super) trait Api: Send + Sync {
    fn name(&self) -> &'static str;
    fn read(&self, incoming: &Incoming) -> Result<Prompt, Refusal>;
    fn answer(&self, answer: &Answer) -> Value;
    /// The data of each event that streams the answer.
    fn events(&self, _answer: &Answer) -> Vec<Value> {
        Vec::new()
    }
    fn error(&self, status: u16, message: &str) -> Value;
    fn headers(&self, _status: u16) -> BTreeMap<String, String> {
        BTreeMap::new()
    }
}

pub(super) struct Incoming {
    pub path: String,
    pub model_in_path: Option<String>,
    pub headers: BTreeMap<String, String>,
    /// Null when it isn't JSON.
    pub body: Value,
}

impl Incoming {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        require(self.header("content-type").starts_with("application/json"), "content-type must be application/json")?;
        T::deserialize(&self.body).map_err(|error| Refusal { status: 400, message: error.to_string() })
    }
}

/// A message's text, whole or in parts. A gateway that translates between APIs sends parts.
#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum Content {
    Whole(String),
    Parts(Vec<Block>),
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Block {
    Text { text: String, cache_control: Option<Value>, prompt_cache_breakpoint: Option<Value> },
}

impl Content {
    pub fn parts(self) -> Vec<Block> {
        match self {
            Self::Whole(text) => vec![Block::Text { text, cache_control: None, prompt_cache_breakpoint: None }],
            Self::Parts(parts) => parts,
        }
    }
}

pub(super) struct Prompt {
    pub call: Call,
    /// Where the vendor would cache up to, as offsets in the system text followed by the user's.
    pub cache_points: Vec<usize>,
}

/// Joins a prompt's blocks, and notes where caching was asked for.
#[derive(Default)]
pub(super) struct Blocks {
    bytes: usize,
    pub cache_points: Vec<usize>,
}

impl Blocks {
    pub fn add(&mut self, whole: &mut String, text: &str) -> Result<(), Refusal> {
        self.bytes += text.len();
        *whole += text;
        require(!text.trim().is_empty(), "text content blocks must be non-empty")
    }

    pub fn cache(&mut self) -> Result<(), Refusal> {
        self.cache_points.push(self.bytes);
        require(self.cache_points.len() <= 4, "A maximum of 4 blocks with cache_control may be provided.")
    }
}

pub(super) struct Answer<'a> {
    pub model: &'a str,
    pub text: &'a str,
    pub reasoning: Option<&'a str>,
    pub stop: &'a str,
    pub category: Option<&'a str>,
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Answer<'_> {
    pub fn prompt(&self) -> u64 {
        self.input + self.cache_read + self.cache_write
    }

    /// The text in up to three pieces.
    pub fn pieces(&self) -> Vec<String> {
        let letters: Vec<char> = self.text.chars().collect();
        letters.chunks(letters.len().div_ceil(3).max(1)).map(String::from_iter).collect()
    }
}

pub(super) struct Refusal {
    pub status: u16,
    pub message: String,
}

pub(super) fn require(holds: bool, message: &str) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(Refusal { status: 400, message: message.to_owned() }) }
}

/// Opus 5.5 always thinks, Sonnet 5.5 has its own word for not thinking, and Claude 4.5 takes no effort.
pub(super) fn check_claude_thinking(model: &str, thinking: &Value, effort: Option<&str>) -> Result<(), Refusal> {
    let refused: &[&str] = match model {
        _ if model.contains("opus-5-5") => &["enabled", "disabled", "between_tools"],
        _ if model.contains("sonnet-5-5") => &["enabled", "disabled"],
        _ => &["between_tools"],
    };
    let kind = thinking["type"].as_str().unwrap_or_default();
    require(!refused.contains(&kind), &format!("\"thinking.type.{kind}\" is not supported for this model."))?;
    let is_known = |effort| ["low", "medium", "high", "xhigh", "max"].contains(&effort) && !model.contains("-4-5");
    require(effort.is_none_or(is_known), "This model does not support this value of the effort parameter.")
}

pub(super) fn check_claude_schema(schema: &Value) -> Result<(), Refusal> {
    for node in nodes(schema) {
        for keyword in BOUNDS {
            require(node.get(keyword).is_none(), &format!("schema: property '{keyword}' is not supported"))?;
        }
        require(node["minItems"].as_u64().is_none_or(|least| least <= 1), "schema: 'minItems' must be 0 or 1")?;
        require(!(node["type"].is_array() && node["enum"].is_array()), "schema: enum does not match declared type")?;
        check_closed(node)?;
    }
    Ok(())
}

pub(super) fn check_strict_schema(schema: &Value) -> Result<(), Refusal> {
    require(schema["type"] == "object", "schema: the root must be an object")?;
    for node in nodes(schema) {
        check_closed(node)?;
        for (name, _) in node["properties"].as_object().into_iter().flatten() {
            let listed = node["required"].as_array().is_some_and(|required| required.iter().any(|entry| entry == name));
            require(listed, &format!("schema: 'required' must include every key in properties; missing '{name}'"))?;
        }
    }
    Ok(())
}

fn check_closed(node: &Value) -> Result<(), Refusal> {
    let closed = node.get("properties").is_none() || node["additionalProperties"] == false;
    require(closed, "schema: 'additionalProperties' must be false")
}

/// The schema and every schema within it.
fn nodes(schema: &Value) -> Vec<&Value> {
    let named =
        ["properties", "$defs"].into_iter().filter_map(|key| schema[key].as_object()).flat_map(|map| map.values());
    let listed = ["anyOf", "allOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
    named.chain(listed).chain(schema.get("items")).flat_map(nodes).chain([schema]).collect()
}
