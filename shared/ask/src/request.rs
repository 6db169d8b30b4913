//! The request for a review. The probe sends the same one, so it fails or passes as a real review would.

use std::time::Duration;

use gavel_model::{Effort, Request};
use gavel_records::Task;
use gavel_verdict::{answer_schema, intent_schema};
use serde_json::Value;

/// The usual token cap, which includes the model's thinking.
pub const MAX_TOKENS: u32 = 32_000;

pub fn task_schema(task: &Task) -> Value {
    if task.texts.is_empty() { answer_schema() } else { intent_schema() }
}

pub fn task_request(task: &Task, timeout: Duration) -> Request {
    let request = review_request(task.system.clone(), crate::prompt::review(task), task.effort, timeout);
    Request { schema: Some(task_schema(task)), ..request }
}

pub(crate) fn review_request(system: String, user: String, effort: Option<Effort>, timeout: Duration) -> Request {
    let max_tokens = if effort > Some(Effort::High) { 2 * MAX_TOKENS } else { MAX_TOKENS };
    Request {
        system,
        user,
        cache_points: Vec::new(),
        cache_life: Default::default(),
        schema: Some(answer_schema()),
        effort,
        max_tokens,
        timeout,
    }
}
