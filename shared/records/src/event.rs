//! What `dispatch` is told. An event only says where to look: GitHub is read again before anything is done.

use gavel_ids::CommitSha;
use gavel_pipeline::{
    Envelope, EventId, Failure, Key, Queue, Repository, Retention, RunId, Stage, Table, TaskId, Time,
};
use gavel_verdict::FindingId;
use serde::{Deserialize, Serialize};

use crate::Run;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    pub id: EventId,
    pub repository: Repository,
    pub at: Time,
    #[serde(rename = "happened")]
    pub kind: EventKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    Pull {
        number: u64,
        hint: Option<Hint>,
        pusher: Option<String>,
    },
    /// A branch has moved, so the pull requests into it may have become other changes.
    BranchMoved {
        branch: String,
        /// The commit that the webhook named, if any.
        tip: Option<CommitSha>,
    },
    Review(Reviewed),
    Comment(Commented),
    /// An issue or its comments changed.
    Issue {
        number: u64,
    },
    /// Someone with write access pressed Re-run.
    Rerun {
        head: CommitSha,
        login: String,
    },
    Group {
        hint: Hint,
        destroyed: bool,
    },
    JobFailed {
        head: CommitSha,
        job: u64,
        name: String,
    },
    /// A blocker came on record too late for this run.
    LateBlocker {
        number: u64,
        run: RunId,
    },
    /// A dispute is no longer open. `failure` is why no judge answered, if none did.
    AppealEnded {
        dispute: String,
        run: RunId,
        finding: FindingId,
        review_thread: Option<u64>,
        failure: Option<String>,
    },
    /// A command given with the operator's credentials, about one run.
    Order {
        run: RunId,
        who: String,
        command: Command,
    },
}

/// A new comment that may hold commands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commented {
    pub number: u64,
    pub on_pull: bool,
    pub login: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_bot: bool,
    pub body: String,
    /// The issue's body, as the commenter saw it.
    #[serde(rename = "thread")]
    pub description: String,
    /// The first comment of its thread, if it is on a line of the change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review_thread: Option<u64>,
}

/// What the webhook said. It is enough to show a hold when GitHub can't be read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hint {
    pub head: CommitSha,
    pub base_branch: String,
    pub default_branch: String,
    #[serde(default)]
    pub draft: bool,
    #[serde(default)]
    pub closed: bool,
    /// The head that a push replaced.
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub before: CommitSha,
    /// The pull request was opened with this head.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub opened: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reviewed {
    pub number: u64,
    pub review: u64,
    pub login: String,
    /// False if the review was dismissed, or requests changes.
    pub approves: bool,
    #[serde(default)]
    pub requests_changes: bool,
    /// The reviewed commit, as it was when the review was submitted. GitHub re-points the review itself after a rebase.
    pub commit: CommitSha,
    pub base_branch: String,
    /// The base commit that GitHub compared it with.
    #[serde(default)]
    pub base_sha: CommitSha,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    Waive {
        finding: FindingId,
        reason: String,
    },
    Dispute {
        finding: FindingId,
        reason: String,
    },
    Override {
        reason: String,
    },
    ApprovePlan,
    ApproveSpec,
    /// For the operator, and for an admin's own pull request. Everyone else presses Approve.
    ApprovePull {
        reason: String,
    },
    Retry,
    Explain,
    Help,
}

impl Event {
    /// Has `dispatch` read a pull request again, no sooner than `at`.
    pub fn resync(id: EventId, repository: &Repository, number: u64, at: Time) -> Self {
        Self { id, repository: repository.clone(), at, kind: EventKind::Pull { number, hint: None, pusher: None } }
    }

    /// Has `dispatch` start the run's pull request again, unless another run has replaced this one already.
    pub async fn replace_run(table: &Table, queue: &dyn Queue, run: &Run) -> Result<(), Failure> {
        let (Some(number), Some(_)) = (run.target.number(), run.check_name()) else { return Ok(()) };
        let (id, kind) = (EventId::of(&("late", &run.id)), EventKind::LateBlocker { number, run: run.id.clone() });
        Self { id, repository: run.target.repository.clone(), at: table.now(), kind }.send(table, queue).await
    }

    pub async fn send(&self, table: &Table, queue: &dyn Queue) -> Result<(), Failure> {
        let payload = table.save(self, Retention::Source).await?;
        queue.send(&[Envelope::new(Stage::Dispatch, self.id.as_run(), TaskId::of(&"event"), payload)]).await
    }

    /// Holds whether an operator's command was refused. It is written before the answer.
    pub fn refusal_key(&self) -> Key {
        Key::new(format!("event#{}", self.id), "refused")
    }

    /// The task whose result, a `String`, is the answer to this event's commands.
    pub fn answer_key(&self) -> Key {
        Key::new(format!("event#{}", self.id), "answer")
    }
}
