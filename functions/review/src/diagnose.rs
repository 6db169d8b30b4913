//! The CI doctor's model call. A diagnosis is passed on only if its quote is in the log.

use gavel_ask::{Asked, MAX_TOKENS, prompt};
use gavel_change::squash;
use gavel_model::{Effort, Request};
use gavel_pipeline::{Failure, TaskId};
use gavel_records::{CommentJob, Diagnosis, FailedJob, Run};
use serde::Deserialize;

use crate::claim::CLAIM;
use crate::review::Review;

#[derive(Deserialize)]
struct Answer {
    cause: String,
    quote: String,
    suggested_fix: String,
}

impl Review {
    pub(crate) async fn diagnose(&self, run: &Run, task: &TaskId, job: &FailedJob) -> Result<(), Failure> {
        let key = Run::key(&run.id, format!("doctor#{task}"));
        match self.table.once(&key, CLAIM, self.diagnosis(run, job)).await? {
            Some(diagnosis) => CommentJob::Diagnosis(diagnosis).send(&run.id, &self.table, &*self.queue).await,
            None => Ok(()),
        }
    }

    async fn diagnosis(&self, run: &Run, job: &FailedJob) -> Result<Option<Diagnosis>, Failure> {
        let request = Request {
            system: prompt::DIAGNOSIS.into(),
            user: prompt::diagnosis(job),
            cache_points: Vec::new(),
            cache_life: Default::default(),
            schema: Some(prompt::diagnosis_schema()),
            effort: Some(Effort::Low),
            max_tokens: MAX_TOKENS,
            timeout: self.timeout,
        };
        let Asked::Answered(attempt) = self.asker.ask(run, &job.models, &request, false).await? else {
            return Ok(None);
        };
        let json = gavel_verdict::read_json(&attempt.text).ok();
        let answer = json.and_then(|json| Answer::deserialize(json).ok()).filter(|answer| {
            let quote = squash(&answer.quote);
            attempt.stopped.is_none() && !quote.is_empty() && squash(&job.log).contains(&quote)
        });
        let Some(Answer { cause, quote, suggested_fix }) = answer else {
            tracing::warn!(job = job.id, "a diagnosis was dropped: it is invalid, or its quote is not in the log");
            return Ok(None);
        };
        Ok(Some(Diagnosis { job: job.name.clone(), job_id: job.id, cause, quote, suggested_fix }))
    }
}
