//! What `dispatch` decided must be read, by whom. `aggregate` waits for exactly these answers.

use std::collections::{BTreeSet, HashMap};

use gavel_change::{FileChange, Piece};
use gavel_ids::{Digest, digest};
use gavel_pipeline::{Failure, Key, PayloadRef, RunId, Table, TaskId, Time};
use gavel_verdict::{Effort, FindingId, Obstacle, Part, Reading, Reported};
use serde::{Deserialize, Serialize};

use crate::{AppealTask, ChangeVersion, Memo, Run};

/// The result of planning. It is small, since `aggregate` reads it for every answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Planned {
    pub plan: PayloadRef,
    pub tasks: usize,
    pub at: Time,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// A `Change`. `None` when it was not read.
    pub change: Option<PayloadRef>,
    pub parts: Vec<Part>,
    pub tasks: Vec<PlannedTask>,
    /// One for each earlier answer that is used again.
    pub remembered: Vec<Remembered>,
    /// Earlier answers about the same pieces that no longer count as votes. Their findings still do.
    #[serde(default)]
    pub kept: Vec<Remembered>,
    pub obstacles: Vec<Obstacle>,
    /// The keys of earlier findings on looked-up lines that the reviewed commit no longer has.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub gone: BTreeSet<String>,
    /// Why its tasks offer no look-ups, though the policy allows them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub without_look_ups: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlannedTask {
    pub id: TaskId,
    pub reviewer: String,
    /// An [`Assignment`].
    pub payload: PayloadRef,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remembered {
    pub reviewer: String,
    pub memo: Memo,
    /// It was given on this very change, so what it says of earlier findings applies.
    #[serde(default)]
    pub is_exact: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "a worker holds one at a time")]
pub enum Assignment {
    Review(Task),
    Diagnose(FailedJob),
    Judge(AppealTask),
}

/// One shard for one reviewer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub reviewer: String,
    /// In fallback order.
    pub models: Vec<String>,
    /// `None` is each model's default.
    #[serde(default)]
    pub effort: Option<Effort>,
    pub system: String,
    /// The most that its look-ups may be served. Zero offers none.
    #[serde(default)]
    pub look_up_bytes: usize,
    /// Stands for the reviewer, its models, its instructions and the authority docs, in the keys of remembered answers.
    pub memory: Digest,
    pub citations: BTreeSet<String>,
    pub pieces: Vec<Piece>,
    pub files: Vec<FileChange>,
    /// Files that span shards, each stored once. `files` has only this shard's share of them.
    pub large_files: Vec<PayloadRef>,
    /// Every path of the change, or as many as are worth listing.
    pub other_paths: String,
    /// The approved criteria and plan.
    pub intent: String,
    pub questions: Vec<Question>,
    /// Changed lines that an earlier version had, and that these pieces may have relied on.
    #[serde(default)]
    pub withdrawn: String,
    /// The whole `Change`.
    #[serde(default)]
    pub change: Option<PayloadRef>,
    #[serde(default)]
    pub version: ChangeVersion,
    /// The ballots of the answers about these pieces that the plan already has.
    #[serde(default)]
    pub known: BTreeSet<TaskId>,
}

/// An open blocker that the reviewer is asked about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    pub id: FindingId,
    pub reported: Reported,
    /// Its code as it is now, unless the call shows that anyway.
    #[serde(default)]
    pub code: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailedJob {
    pub id: u64,
    pub name: String,
    pub models: Vec<String>,
    /// Its end, with credentials masked.
    pub log: String,
}

impl Planned {
    pub fn key(run: &RunId) -> Key {
        Run::key(run, "plan")
    }

    pub async fn find(table: &Table, run: &RunId) -> Result<Option<Self>, Failure> {
        table.result(&Self::key(run)).await
    }
}

impl Plan {
    /// The paths that each answer covers.
    pub fn paths_by_ballot(&self) -> HashMap<&str, BTreeSet<String>> {
        let mut paths = HashMap::<&str, BTreeSet<String>>::new();
        for part in &self.parts {
            if let Reading::Routed(ballots) = &part.reading {
                ballots.iter().for_each(|id| paths.entry(id).or_default().extend(part.names.first().cloned()));
            }
        }
        paths
    }

    /// Records that this answer covers the file.
    pub fn cover(&mut self, file: usize, ballot: &TaskId) {
        if let Reading::Routed(ballots) = &mut self.parts[file].reading
            && !ballots.iter().any(|id| id == ballot.as_str())
        {
            ballots.push(ballot.to_string());
        }
    }

    pub fn blocked_by(obstacle: Obstacle) -> Self {
        Self { obstacles: vec![obstacle], ..Self::default() }
    }
}

impl Task {
    pub fn prompt_digest(&self) -> Digest {
        digest(&(&self.system, self.effort))
    }

    pub fn intent_digest(&self) -> Option<Digest> {
        (!self.intent.is_empty()).then(|| digest(&self.intent))
    }
}

impl PlannedTask {
    pub fn nth(run: &RunId, index: usize) -> TaskId {
        TaskId::of(&(run, index))
    }

    /// The task's claim. Its result refers to an `Answered`.
    pub fn key(run: &RunId, task: &TaskId) -> Key {
        Run::key(run, format!("task#{task}"))
    }

    pub async fn answer(table: &Table, run: &RunId, task: &TaskId) -> Result<Option<PayloadRef>, Failure> {
        table.result(&Self::key(run, task)).await
    }

    pub async fn count_answered(table: &Table, run: &RunId) -> Result<usize, Failure> {
        table.count_results(&Run::key(run, "").partition, "task#").await
    }
}
