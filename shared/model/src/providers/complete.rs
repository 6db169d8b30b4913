//! One whole call: asks in a way that the server accepts, then checks that it read the whole prompt.

use async_trait::async_trait;
use gavel_pipeline::Failure;
use tokio::time::Instant;

use super::capabilities::{Capabilities, SchemaSupport};
use super::draft::Draft;
use super::fitted::Fitted;
use super::lessons::Lesson;
use super::rejection::CallError;
use super::routes::Providers;
use super::whole_prompt::{self, Reading};
use crate::{Completion, Model, ModelId, Request, StopReason, Usage};

/// Enough for a server that rejects every optional part of a request in turn.
const MOST_LESSONS: usize = 8;

#[async_trait]
impl Model for Providers {
    async fn complete(&self, model: &ModelId, request: &Request) -> Result<Completion, Failure> {
        let deadline = Instant::now() + request.timeout;
        let draft = self.negotiate(model, request, deadline).await?;
        if !(draft.has_answer() && self.capabilities(model).may_cut_prompts) {
            return Ok(draft.finish(model));
        }
        let ask = async |probe| self.negotiate(model, &probe, deadline).await.ok();
        let (reading, probe_usage) = whole_prompt::check(model, request, &draft, ask).await;
        let Completion { text, stop, usage } = draft.finish(model);
        let stop = match reading {
            Reading::Cut(failure) => StopReason::Failed(failure),
            Reading::Unknown if stop == StopReason::Finished => StopReason::PromptMayBeCut,
            Reading::Whole | Reading::Unknown => stop,
        };
        Ok(Completion { text, stop, usage: usage + probe_usage })
    }
}

impl Providers {
    fn capabilities(&self, model: &ModelId) -> Capabilities {
        let mut capabilities = Capabilities::of(model, self.host(model));
        self.learned.lock().get(model).into_iter().flatten().for_each(|lesson| lesson.apply(&mut capabilities));
        capabilities
    }

    /// Repeats a rejected call without the part that the server rejected. If that works, later calls leave it out too.
    async fn negotiate(&self, model: &ModelId, request: &Request, deadline: Instant) -> Result<Draft, Failure> {
        let accepts = self.capabilities(model);
        let silence = self.silence.unwrap_or(accepts.silence);
        let mut call = Fitted { model, request, accepts, deadline, silence, activity: &self.activity };
        let (mut lessons, mut was_repeated) = (Vec::new(), false);
        // The tokens of an empty first answer. They are billed whether or not the second call succeeds.
        let mut wasted: Option<Usage> = None;
        let ended = loop {
            let lesson = match self.send(&call).await {
                Ok(mut draft) => {
                    draft.usage = draft.usage.with_cache_life(call.cache_life());
                    draft.set_thinking_aside(request);
                    let has_format = request.schema.is_some() && call.accepts.schema != SchemaSupport::None;
                    if !(draft.is_empty_answer() && has_format) {
                        break Ok(draft);
                    }
                    // Some servers apply the schema to the reasoning, or can write nothing under it. The second
                    // answer gets the tokens that the first left, so that both fit the caller's budget.
                    let used = u32::try_from(draft.usage.output).unwrap_or(u32::MAX);
                    call.accepts.max_tokens = call.max_tokens().saturating_sub(used).max(1);
                    wasted = Some(draft.usage);
                    Lesson::Schema(SchemaSupport::None)
                }
                Err(CallError::Rejected(rejection)) => {
                    match Lesson::from_rejection(&rejection, &call) {
                        Some(lesson) if lessons.len() < MOST_LESSONS => lesson,
                        // A gateway reports its own brief faults this way, and a second try usually works.
                        _ if rejection.is_in_body && rejection.status.is_server_error() && !was_repeated => {
                            was_repeated = true;
                            continue;
                        }
                        _ => break Err(rejection.failure(&call)),
                    }
                }
                Err(CallError::Failed(failure)) => break Err(failure),
            };
            lesson.apply(&mut call.accepts);
            lessons.push(lesson);
        };
        match (ended, wasted) {
            (Ok(draft), _) => {
                // A lesson that did not help was a wrong guess, and must not weaken later calls.
                if !draft.is_empty_answer() {
                    let mut learned = self.learned.lock();
                    let known = learned.entry(model.clone()).or_default();
                    known.retain(|lesson| !lessons.contains(lesson));
                    known.extend(lessons);
                }
                Ok(Draft { wasted: wasted.unwrap_or_default(), ..draft })
            }
            (Err(failure), Some(wasted)) => Ok(Draft { wasted, interruption: Some(failure), ..Draft::default() }),
            (Err(failure), None) => Err(failure),
        }
    }
}
