//! Keeps each answer of a trial, so that a trial which is run again pays only for what it had not reached.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use gavel_ids::digest;
use gavel_model::{Completion, Model, ModelId, Request, StopReason, Usage};
use gavel_pipeline::{Failure, Key, Retention, Table};
use gavel_verdict::{Answer, Shapes, read_json, read_look_ups};
use tokio::sync::Semaphore;

pub struct SavedCalls {
    pub table: Table,
    pub model: Arc<dyn Model>,
    /// Holds all the changes that are under review together to `--jobs`.
    pub turns: Arc<Semaphore>,
}

#[async_trait]
impl Model for SavedCalls {
    async fn complete(&self, model: &ModelId, request: &Request) -> Result<Completion, Failure> {
        // These two vary with the time and the budget that are left, and don't alter an answer that finished.
        let asked = Request { timeout: Duration::ZERO, max_tokens: 0, ..request.clone() };
        let key = Key::new("trial-call", digest(&format!("{model} {asked:?}")).to_string());
        if let Some((text, usage)) = self.table.get::<(String, Usage)>(&key).await? {
            return Ok(Completion { text, stop: StopReason::Finished, usage });
        }
        let _turn = self.turns.acquire().await;
        let completion = self.model.complete(model, request).await?;
        // A change whose answer was unusable is reviewed again, and must not get the same one.
        let is_usable =
            |json| !read_look_ups(&json).is_empty() || Answer::read(&completion.text, Shapes::Native).is_ok();
        if completion.stop == StopReason::Finished && read_json(&completion.text).is_ok_and(is_usable) {
            // The call is paid for, so its answer is used even if it can't be kept.
            if let Err(failure) = self.table.put(&key, &(&completion.text, completion.usage), Retention::Source).await {
                crate::output::note(format!("an answer could not be kept for the next trial: {failure}"));
            }
        }
        Ok(completion)
    }
}
