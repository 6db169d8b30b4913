//! One call to one model, in terms that hold for every provider.

use std::time::Duration;

use async_trait::async_trait;
use gavel_pipeline::Failure;
use serde::{Deserialize, Serialize};

use crate::ModelId;

#[async_trait]
pub trait Model: Send + Sync {
    /// Asks once. Retries and fallback are the caller's, guided by the failure's recovery.
    async fn complete(&self, model: &ModelId, request: &Request) -> Result<Completion, Failure>;
}

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    /// The prefix that calls share, which providers are asked to cache.
    pub system: String,
    pub user: String,
    /// A JSON Schema in OpenAI's strict shape. Some servers ignore it, so the caller still validates the answer.
    pub schema: Option<serde_json::Value>,
    /// Includes the model's thinking.
    pub max_tokens: u32,
    pub timeout: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Completion {
    pub text: String,
    pub stop: Stop,
    pub usage: Usage,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// The only stop after which the text is a whole answer.
    Finished,
    /// The answer ran into `max_tokens` or the end of the context window.
    CutOff,
    /// A refusal, a filter or any other reason, in the provider's word.
    Other(String),
}

/// Token counts that don't overlap: `input` leaves out what was read from or written to the cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Usage {
    /// Every token of the prompt, cached or not.
    pub fn prompt(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }
}
