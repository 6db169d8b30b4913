//! What the model is asked, and what a test has it say.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use http::{HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    /// The provider's name for it, without Gavel's `provider/` prefix.
    pub model: String,
    pub system: String,
    pub user: String,
    /// Whether the request carried an answer schema, as a format or in its system text.
    pub structured: bool,
    pub max_tokens: u32,
    /// The whole request, for a script that rejects part of it.
    #[serde(skip)]
    pub body: Value,
}

impl Call {
    /// The `intent` reviewer's answer has a shape of its own.
    pub fn is_intent(&self) -> bool {
        self.system.contains("does what it says, and you brief")
    }

    pub(super) fn new(model: String, system: String, user: String, has_format: bool, max_tokens: u32) -> Self {
        let structured = has_format || system.contains(r#""additionalProperties":false"#);
        Self { model, system, user, structured, max_tokens, body: Value::Null }
    }
}

/// The default is a clean approval for a structured call, and one sentence for any other.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reply {
    text: Option<String>,
    json: Option<Value>,
    pub(super) stop: Option<String>,
    pub(super) category: Option<String>,
    pub(super) reasoning: Option<String>,
    pub(super) prompt_tokens: Option<u64>,
    pub(super) message: Option<String>,
    pub(super) status: Option<u16>,
    pub(super) headers: BTreeMap<String, String>,
    pub(super) body: Option<Value>,
    pub(super) delay_ms: u64,
    pub(super) unstreamed: bool,
    pub(super) events: Option<Vec<Value>>,
    pub(super) pace_ms: u64,
    pub(super) breaks_after: Option<usize>,
    pub(super) stalls_after: Option<usize>,
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: Some(text.into()), ..Self::default() }
    }

    pub fn json(answer: Value) -> Self {
        Self { json: Some(answer), ..Self::default() }
    }

    /// An error in the vendor's own shape, unless [`Reply::body`] gives another.
    pub fn status(status: u16) -> Self {
        Self { status: Some(status), ..Self::default() }
    }

    /// An error in the vendor's own shape, with these words.
    pub fn error(status: u16, message: impl Into<String>) -> Self {
        Self { message: Some(message.into()), ..Self::status(status) }
    }

    /// A refusal to answer. Only Anthropic's API has a place for the category.
    pub fn refusal(category: &str) -> Self {
        Self { category: Some(category.into()), ..Self::text("").stop("refusal") }
    }

    /// A stream with exactly this data in its events. A string is sent as it is.
    pub fn events(events: impl IntoIterator<Item = Value>) -> Self {
        Self { events: Some(events.into_iter().collect()), ..Self::default() }
    }

    /// Sent as `reasoning_content`, on OpenAI's API.
    #[must_use]
    pub fn reasoning(self, text: impl Into<String>) -> Self {
        Self { reasoning: Some(text.into()), ..self }
    }

    /// Answers with one JSON body, as a server that ignores `stream` does.
    #[must_use]
    pub fn unstreamed(self) -> Self {
        Self { unstreamed: true, ..self }
    }

    /// Waits this long before each event of a stream.
    #[must_use]
    pub fn pace(self, pause: Duration) -> Self {
        Self { pace_ms: pause.as_millis() as u64, ..self }
    }

    /// Ends the stream after this many events.
    #[must_use]
    pub fn breaks_after(self, events: usize) -> Self {
        Self { breaks_after: Some(events), ..self }
    }

    /// Keeps the stream open after this many events, and sends no more.
    #[must_use]
    pub fn stalls_after(self, events: usize) -> Self {
        Self { stalls_after: Some(events), ..self }
    }

    /// `end_turn`, `max_tokens` and `refusal` are put in each vendor's terms. Any other word is sent as it is.
    #[must_use]
    pub fn stop(self, reason: impl Into<String>) -> Self {
        Self { stop: Some(reason.into()), ..self }
    }

    /// Claims to have read this many tokens, as a server that cuts prompts does.
    #[must_use]
    pub fn prompt_tokens(self, tokens: u64) -> Self {
        Self { prompt_tokens: Some(tokens), ..self }
    }

    #[must_use]
    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.insert(name.to_owned(), value.into());
        self
    }

    /// The whole response body. A string is sent as plain text.
    #[must_use]
    pub fn body(self, body: impl Into<Value>) -> Self {
        Self { body: Some(body.into()), ..self }
    }

    #[must_use]
    pub fn delay(self, delay: Duration) -> Self {
        Self { delay_ms: delay.as_millis() as u64, ..self }
    }

    pub(super) fn text_for(&self, call: &Call) -> String {
        match (&self.text, &self.json) {
            (Some(text), _) => text.clone(),
            (None, Some(answer)) => answer.to_string(),
            (None, None) if call.is_intent() => json!({"claims": [], "undisclosed": [], "confidence": 0.9}).to_string(),
            (None, None) if call.structured => {
                json!({"findings": [], "verdict": "approve", "confidence": 0.9, "summary": "Nothing to report."})
                    .to_string()
            }
            (None, None) => "The change is small and does what it says.".to_owned(),
        }
    }
}

/// Applies to a call whose `model`, `system` and `user` contain the rule's. Only one with a `system` applies to `intent`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Rule {
    model: String,
    system: String,
    user: String,
    /// Applies at most this often.
    times: Option<u32>,
    /// Applies only to every n-th call that reaches and matches the rule.
    every: Option<NonZeroU32>,
    reply: Reply,
    #[serde(skip)]
    matched: u32,
}

impl Rule {
    pub(super) fn is_sendable(&self) -> bool {
        let valid = |(name, value)| HeaderName::try_from(name).is_ok() && HeaderValue::try_from(value).is_ok();
        self.reply.status.is_none_or(|status| (200..600).contains(&status)) && self.reply.headers.iter().all(valid)
    }

    fn apply(&mut self, call: &Call) -> Option<Reply> {
        if call.is_intent() && self.system.is_empty() {
            return None;
        }
        if !(call.model.contains(&self.model) && call.system.contains(&self.system) && call.user.contains(&self.user)) {
            return None;
        }
        self.matched += 1;
        let every = self.every.map_or(1, NonZeroU32::get);
        let due = self.matched.is_multiple_of(every) && self.times.is_none_or(|times| self.matched / every <= times);
        due.then(|| self.reply.clone())
    }
}

pub(super) struct Script(Box<dyn FnMut(&Call) -> Reply + Send>);

impl Script {
    pub(super) fn new(script: impl FnMut(&Call) -> Reply + Send + 'static) -> Self {
        Self(Box::new(script))
    }

    /// The first rule that applies gives the reply.
    pub(super) fn from_rules(mut rules: Vec<Rule>) -> Self {
        Self::new(move |call| rules.iter_mut().find_map(|rule| rule.apply(call)).unwrap_or_default())
    }

    pub(super) fn reply(&mut self, call: &Call) -> Reply {
        (self.0)(call)
    }
}

impl Default for Script {
    fn default() -> Self {
        Self::new(|_| Reply::default())
    }
}
