//! What `post` is asked to write besides verdicts. None of it touches a check.

use gavel_ids::CommitSha;
use gavel_pipeline::{Envelope, Failure, Queue, Repository, Retention, RunId, Stage, Table, TaskId};
use gavel_verdict::ReportedFinding;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommentJob {
    /// `text` is plain text, in paragraphs, with `code` in backticks.
    Reply {
        repository: Repository,
        number: u64,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        review_thread: Option<u64>,
        text: String,
    },
    /// The answer to a dispute.
    Ruling {
        repository: Repository,
        number: u64,
        review_thread: Option<u64>,
        finding: Box<ReportedFinding>,
        /// The head that was judged, if another has been pushed since.
        earlier_head: Option<CommitSha>,
    },
    Diagnosis(Diagnosis),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnosis {
    pub job: String,
    pub job_id: u64,
    pub cause: String,
    /// Found in the job's log.
    pub quote: String,
    pub suggested_fix: String,
}

impl CommentJob {
    pub async fn send(&self, run: &RunId, table: &Table, queue: &dyn Queue) -> Result<(), Failure> {
        let payload = table.save(self, Retention::Source).await?;
        queue.send(&[Envelope::new(Stage::Post, run.clone(), TaskId::of(self), payload)]).await
    }
}
