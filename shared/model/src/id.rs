//! A model's name, `provider/name`. One that parses is short, printable and has a known provider.

use std::str::FromStr;

use derive_more::Display;
use serde_with::{DeserializeFromStr, SerializeDisplay};

/// Bedrock's limit on a model's ARN, the longest name that any provider takes.
const MAX_NAME_BYTES: usize = 2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Provider {
    Anthropic,
    OpenAi,
    Bedrock,
    Agent,
}

impl Provider {
    /// The variable that holds its key, if it takes one.
    pub fn key_variable(self) -> String {
        format!("{self}_API_KEY").to_uppercase()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, SerializeDisplay, DeserializeFromStr)]
#[display("{provider}/{name}")]
pub struct ModelId {
    provider: Provider,
    name: String,
}

impl ModelId {
    pub(crate) fn new(provider: Provider, name: impl Into<String>) -> Self {
        Self { provider, name: name.into() }
    }

    pub fn provider(&self) -> Provider {
        self.provider
    }

    /// What the provider calls the model. It may hold `/` and `:`.
    pub fn name(&self) -> &str {
        &self.name
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not a model: write provider/name, where the provider is anthropic, openai, bedrock or agent")]
pub struct InvalidModelId {
    text: String,
}

impl FromStr for ModelId {
    type Err = InvalidModelId;

    fn from_str(text: &str) -> Result<Self, InvalidModelId> {
        let invalid = || InvalidModelId { text: text.chars().take(80).collect() };
        let (prefix, name) = text.trim().split_once('/').ok_or_else(invalid)?;
        let provider = prefix.parse().map_err(|_| invalid())?;
        let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./:@+=~".contains(&byte));
        let named = name.len() <= MAX_NAME_BYTES && name.bytes().any(|byte| byte.is_ascii_alphanumeric());
        if plain && named { Ok(Self::new(provider, name)) } else { Err(invalid()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_keeps_its_slashes_and_colons() {
        let model: ModelId = " OpenAI/hf.co/Qwen/Qwen3:Q4_K_M ".parse().unwrap();
        assert_eq!((model.provider(), model.name()), (Provider::OpenAi, "hf.co/Qwen/Qwen3:Q4_K_M"));
        let json = serde_json::to_string(&model).unwrap();
        assert_eq!(json, r#""openai/hf.co/Qwen/Qwen3:Q4_K_M""#);
        assert_eq!(serde_json::from_str::<ModelId>(&json).unwrap(), model);
    }

    #[test]
    fn anything_else_is_refused_with_the_right_form() {
        let long = format!("openai/{}", "a".repeat(3000));
        for text in ["", "gpt-5", "openai/", "google/gemini", "openai/a b", "openai/`a`", "bedrock/..", &long] {
            let message = text.parse::<ModelId>().unwrap_err().to_string();
            assert!(message.contains("provider/name") && message.len() < 200, "{message}");
        }
    }
}
