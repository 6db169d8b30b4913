//! A request, fitted to what its model and server accept.

use std::borrow::Cow;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::activity::Activity;
use super::capabilities::{Capabilities, SchemaSupport};
use crate::{CacheLife, Effort, ModelId, Provider, Request};

/// A review needs at least this many tokens. A prompt that leaves room for fewer is too long.
pub(super) const FEWEST_ANSWER_TOKENS: u32 = 2048;

pub(super) struct Fitted<'a> {
    pub model: &'a ModelId,
    pub request: &'a Request,
    pub accepts: Capabilities,
    pub deadline: Instant,
    pub silence: Duration,
    pub activity: &'a Activity,
}

impl Fitted<'_> {
    pub fn system(&self) -> Cow<'_, str> {
        match &self.request.schema {
            Some(schema) if self.accepts.needs_schema_in_prompt => Cow::Owned(format!(
                "{}\n\nReply with one JSON object and nothing else. It must match this JSON Schema:\n{schema}",
                self.request.system
            )),
            _ => Cow::Borrowed(&self.request.system),
        }
    }

    /// The schema, if the server is to enforce it.
    pub fn schema(&self) -> Option<&Value> {
        self.request.schema.as_ref().filter(|_| self.accepts.schema <= SchemaSupport::WithoutBounds)
    }

    pub fn prompt_bytes(&self) -> usize {
        self.system().len() + self.request.user.len()
    }

    pub fn max_tokens(&self) -> u32 {
        // Code has three to four bytes in a token. Counting fewer leaves a margin.
        let prompt = u32::try_from(self.prompt_bytes() * 2 / 5).unwrap_or(u32::MAX);
        let room = self.accepts.context_tokens.map(|window| window.saturating_sub(prompt).max(FEWEST_ANSWER_TOKENS));
        self.request.max_tokens.min(self.accepts.max_tokens).min(room.unwrap_or(u32::MAX))
    }

    /// Only Claude has a choice, and only on its own APIs.
    pub fn cache_life(&self) -> CacheLife {
        let is_own_api = matches!(self.model.provider(), Provider::Anthropic | Provider::Bedrock);
        if is_own_api && self.accepts.caches_for_an_hour { self.request.cache_life } else { CacheLife::FiveMinutes }
    }

    /// The mark that asks for caching, in an API that names its kind so.
    pub fn cache_mark(&self, kind: &str) -> Value {
        match self.cache_life() {
            CacheLife::FiveMinutes => json!({"type": kind}),
            CacheLife::Hour => json!({"type": kind, "ttl": "1h"}),
        }
    }

    /// The nearest effort that the model takes.
    pub fn effort(&self) -> Option<Effort> {
        let (wanted, taken) = (self.request.effort.or(self.accepts.default_effort)?, self.accepts.efforts.as_ref()?);
        Some(wanted.max(*taken.start()).min(*taken.end()))
    }

    /// Claude's `thinking.type`, if its default is not what is wanted.
    pub fn thinking(&self) -> Option<&'static str> {
        if self.request.effort == Some(Effort::None) { self.accepts.thinking_off } else { self.accepts.thinking_on }
    }
}
