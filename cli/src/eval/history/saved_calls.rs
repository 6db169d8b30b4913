//! Keeps each answer of a trial, so that a trial which is run again pays only for what it had not reached.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use gavel_ids::digest;
use gavel_model::{Completion, Model, ModelId, Request, StopReason, Usage};
use gavel_pipeline::{Failure, Key, Retention, Table};

pub struct SavedCalls {
    pub table: Table,
    pub model: Arc<dyn Model>,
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
        let completion = self.model.complete(model, request).await?;
        if completion.stop == StopReason::Finished {
            // The call is paid for, so its answer is used even if it can't be kept.
            if let Err(failure) = self.table.put(&key, &(&completion.text, completion.usage), Retention::Source).await {
                crate::output::note(format!("an answer could not be kept for the next trial: {failure}"));
            }
        }
        Ok(completion)
    }
}
