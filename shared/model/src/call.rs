//! One call to one model, in terms that hold for every provider.

use std::time::Duration;

use async_trait::async_trait;
use gavel_pipeline::Failure;
use serde::{Deserialize, Serialize};

use crate::{Effort, ModelId};

#[async_trait]
pub trait Model: Send + Sync {
    /// Returns `Err` only for a call that cost nothing. The caller retries or falls back, as the failure advises.
    async fn complete(&self, model: &ModelId, request: &Request) -> Result<Completion, Failure>;
}

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    /// The prefix that calls share, which providers are asked to cache.
    pub system: String,
    pub user: String,
    /// The offsets in `user` at which earlier calls ended, or from which a later one may go on, in rising order.
    pub cache_points: Vec<usize>,
    pub cache_life: CacheLife,
    /// A JSON Schema in OpenAI's strict shape. Some servers ignore it, so the caller still validates the answer.
    pub schema: Option<serde_json::Value>,
    /// `None` is the default for the model.
    pub effort: Option<Effort>,
    /// Includes the model's thinking. A model whose own limit is lower is sent that.
    pub max_tokens: u32,
    /// The limit for the whole call, even one that keeps streaming.
    pub timeout: Duration,
}

/// How long Claude keeps what a call writes to its cache, from the start of that call. An hour costs more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CacheLife {
    #[default]
    FiveMinutes,
    Hour,
}

impl Request {
    /// `user` in parts, each with whether to ask for caching up to its end.
    ///
    /// Claude caches only at the ends of blocks, and takes four such marks, of which the system text has one. The
    /// last mark writes what the next call will read, and the one before it reads what the last call wrote.
    pub fn parts(&self) -> Vec<(&str, bool)> {
        let (mut parts, mut start) = (Vec::new(), 0);
        for (index, end) in self.cache_points.iter().enumerate() {
            parts.push((&self.user[start..*end], index + 2 >= self.cache_points.len()));
            start = *end;
        }
        parts.extend(Some((&self.user[start..], false)).filter(|(rest, _)| !rest.is_empty()));
        parts
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Completion {
    pub text: String,
    pub stop: StopReason,
    pub usage: Usage,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StopReason {
    /// The only stop after which the text is a whole answer.
    Finished,
    /// The answer ran into `max_tokens` or the end of the context window.
    CutOff,
    /// The model finished, but the call that would show whether it was given the whole prompt failed.
    PromptMayBeCut,
    /// The call is paid for and gave no answer: a refusal, a time-out, a broken stream or a prompt that was cut.
    Failed(Failure),
    /// Any other reason, in the provider's word.
    Other(String),
}

impl Completion {
    /// Why the text is not a whole answer, if it isn't.
    pub fn shortfall(&self) -> Option<String> {
        Some(match &self.stop {
            StopReason::Finished => return None,
            StopReason::CutOff if self.text.trim().is_empty() => {
                "it was cut off at the token limit while still thinking; a lower GAVEL_EFFORT thinks less".into()
            }
            StopReason::CutOff => "it was cut off at the token limit".into(),
            StopReason::PromptMayBeCut => {
                "the server may have cut the prompt, and the call to check that failed".into()
            }
            StopReason::Failed(failure) => failure.message.clone(),
            StopReason::Other(reason) => format!("the model stopped with `{reason}`"),
        })
    }
}

/// Token counts that don't overlap: `input` leaves out what was read from or written to the cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// Written for an hour, which `cache_write` leaves out.
    #[serde(default)]
    pub cache_write_hour: u64,
    pub output: u64,
}

impl std::ops::Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_add(other.input),
            cache_read: self.cache_read.saturating_add(other.cache_read),
            cache_write: self.cache_write.saturating_add(other.cache_write),
            cache_write_hour: self.cache_write_hour.saturating_add(other.cache_write_hour),
            output: self.output.saturating_add(other.output),
        }
    }
}

impl Usage {
    /// Claude counts all writes together. They are of the kind that the request asked for.
    pub(crate) fn with_cache_life(self, life: CacheLife) -> Self {
        match life {
            CacheLife::FiveMinutes => self,
            CacheLife::Hour => Self { cache_write: 0, cache_write_hour: self.cache_write, ..self },
        }
    }

    /// Every token of the prompt, cached or not.
    pub fn prompt(&self) -> u64 {
        [self.cache_read, self.cache_write, self.cache_write_hour].into_iter().fold(self.input, u64::saturating_add)
    }
}
