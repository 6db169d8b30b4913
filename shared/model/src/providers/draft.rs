//! A reply as far as it has been read, whether it comes as a stream or whole.

use std::time::Duration;

use gavel_pipeline::Failure;
use gavel_verdict::read_json;
use serde_json::{Value, json};

use super::fitted::Fitted;
use super::thinking::after_thinking;
use super::words::{is_code, shorten};
use crate::{Completion, ModelId, Request, StopReason, Usage};

/// Thinking may be hidden, so a call that broke off is taken to have written at least this fast.
const TOKENS_PER_SECOND: u64 = 50;

/// How one API's replies are read.
pub(super) struct Dialect {
    /// Takes the data of one event in a stream.
    pub read_event: fn(&mut Draft, &Value),
    /// False if the body is not in the API's shape.
    pub read_body: fn(&mut Draft, &Value) -> bool,
}

#[derive(Default)]
pub(super) struct Draft {
    pub text: String,
    pub thinking_bytes: usize,
    pub usage: Usage,
    /// The tokens of earlier tries that gave no answer.
    pub wasted: Usage,
    /// The provider's word for why the model stopped.
    pub stop_reason: Option<String>,
    pub refusal_category: Option<String>,
    pub refusal_words: String,
    /// Whether the reply has been seen to end.
    pub is_complete: bool,
    /// An error that came under status 200.
    pub error: Option<Value>,
    /// Why the reply broke off, after the provider had begun to charge for it.
    pub interruption: Option<Failure>,
    pub is_from_ollama: bool,
}

impl Draft {
    pub fn output_bytes(&self) -> usize {
        self.text.len() + self.thinking_bytes + self.refusal_words.len()
    }

    pub fn is_charged_for(&self) -> bool {
        self.output_bytes() > 0 || self.usage != Usage::default()
    }

    /// Some gateways end every stream with `stop`, which must not hide an earlier `length` or `content_filter`.
    pub fn set_stop_reason(&mut self, reason: &str) {
        if self.stop_reason.as_deref().is_none_or(is_natural_end) {
            self.stop_reason = Some(reason.to_owned());
        }
    }

    /// Some servers never say why the model stopped. A reply that was seen to end counts if what it holds is whole.
    pub fn infer_stop_reason(&mut self, request: &Request) {
        if self.is_complete && self.stop_reason.is_none() {
            let answer = after_thinking(&self.text, request).unwrap_or(&self.text);
            let is_whole = if request.schema.is_some() { read_json(answer).is_ok() } else { !answer.trim().is_empty() };
            self.stop_reason = is_whole.then(|| "stop".into());
        }
    }

    /// For a reply that ended in good order, but holds neither an answer nor a stop reason.
    pub fn set_no_choices(&mut self) {
        self.error.get_or_insert_with(|| json!({"code": "no_choices", "message": "The reply has no choices."}));
    }

    /// Providers charge for a call that broke off but may not say how much. Its usage is then estimated.
    pub fn interrupted(mut self, failure: Failure, call: &Fitted, elapsed: Duration) -> Self {
        self.interruption = Some(failure);
        if self.usage.prompt() == 0 {
            self.usage.input = call.prompt_bytes() as u64 / 4;
        } else if self.is_complete {
            return self;
        }
        let written = (self.output_bytes() as u64 / 4).max(elapsed.as_secs() * TOKENS_PER_SECOND);
        self.usage.output = self.usage.output.max(written.min(call.max_tokens().into()));
        self
    }

    /// Removes a leading block of reasoning, whose draft findings are no part of the answer.
    pub fn set_thinking_aside(&mut self, request: &Request) {
        if let Some(answer) = after_thinking(&self.text, request).map(str::to_owned) {
            self.thinking_bytes += self.text.len() - answer.len();
            self.text = answer;
        }
    }

    /// True if the model ended normally and wrote no answer.
    pub fn is_empty_answer(&self) -> bool {
        self.interruption.is_none() && self.text.trim().is_empty() && self.stop_reason().is_some_and(is_natural_end)
    }

    pub fn has_answer(&self) -> bool {
        self.interruption.is_none() && self.refusal_words.is_empty() && !self.text.trim().is_empty()
    }

    fn stop_reason(&self) -> Option<&str> {
        if self.refusal_words.is_empty() { self.stop_reason.as_deref() } else { Some("refusal") }
    }

    pub fn finish(self, model: &ModelId) -> Completion {
        let stop = match &self.interruption {
            Some(failure) => StopReason::Failed(failure.clone()),
            None if self.is_empty_answer() => StopReason::Failed(self.emptiness(model)),
            None => self.stop(model),
        };
        Completion { text: self.text, stop, usage: self.usage + self.wasted }
    }

    fn emptiness(&self, model: &ModelId) -> Failure {
        Failure::permanent(match self.thinking_bytes {
            // A gateway can report a broken stream this way, and LM Studio a prompt that is too long.
            0 => format!(
                "{model} gave an empty answer: check its server's log, context length and chat template, \
                 or choose another model"
            ),
            _ => format!(
                "{model} wrote only reasoning (`reasoning_content` or a think block) and no answer: \
                 set GAVEL_EFFORT=none, or correct the server's reasoning parser"
            ),
        })
    }

    fn stop(&self, model: &ModelId) -> StopReason {
        let reason = self.stop_reason().filter(|reason| is_code(reason)).unwrap_or("unknown").to_lowercase();
        match reason.as_str() {
            reason if is_natural_end(reason) => StopReason::Finished,
            "length" | "max_tokens" | "model_length" | "model_context_window_exceeded" => StopReason::CutOff,
            "refusal" | "content_filter" | "content_filtered" | "guardrail_intervened" => {
                let category = self.refusal_category.as_deref().filter(|category| is_code(category)).unwrap_or(&reason);
                let message = format!(
                    "{model} refused to answer ({category}): add another model to GAVEL_MODEL, as a fallback for it"
                );
                StopReason::Failed(Failure::permanent(message).with_detail(&shorten(&self.refusal_words)))
            }
            _ => StopReason::Other(reason),
        }
    }
}

fn is_natural_end(reason: &str) -> bool {
    ["end_turn", "stop", "eos", "eos_token"].iter().any(|word| word.eq_ignore_ascii_case(reason))
}

/// Empty unless the value is a string.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
