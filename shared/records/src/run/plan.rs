//! What `dispatch` decided must be read, by whom. `aggregate` waits for exactly these answers.

use std::collections::{BTreeSet, HashMap};

use gavel_change::{FileChange, Piece};
use gavel_ids::{Digest, digest};
use gavel_ledger::{Earlier, HunkSpan, Mention, Work};
use gavel_pipeline::{Failure, Key, PayloadRef, RunId, Table, TaskId, Time};
use gavel_verdict::{Effort, Obstacle, Part, Reading};
use serde::{Deserialize, Serialize};

use crate::{AppealTask, Memo, Run};

/// The result of planning. It is small, since `aggregate` reads it for every answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Planned {
    pub plan: PayloadRef,
    pub tasks: usize,
    pub at: Time,
    /// A finding that it asks about has been disputed, so a refutation may need a rehearing once the answers are in.
    #[serde(default)]
    pub has_disputes: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// A `Change`. `None` when it was not read.
    pub change: Option<PayloadRef>,
    /// In a review of some paths, that `Change` with the other edits beside it.
    #[serde(default)]
    pub whole: Option<PayloadRef>,
    /// `None` when the change was given to no reviewer.
    #[serde(default)]
    pub work: Option<Work>,
    /// The keys of the findings that the change owned when it was planned.
    #[serde(default)]
    pub owned: BTreeSet<Digest>,
    #[serde(default)]
    pub has_disputes: bool,
    /// `None` if the panel has no `intent` reviewer.
    #[serde(default)]
    pub intent: Option<PlannedIntent>,
    pub parts: Vec<Part>,
    #[serde(default)]
    pub changed_lines: Option<usize>,
    pub tasks: Vec<PlannedTask>,
    /// One for each earlier answer that is used again.
    pub remembered: Vec<Remembered>,
    pub obstacles: Vec<Obstacle>,
    /// Why its tasks offer no look-ups, though the policy allows them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub without_look_ups: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlannedIntent {
    pub reviewer: String,
    /// The stated texts. With none the reviewer is asked nothing, and its findings stay as they last stood.
    pub texts: Vec<FileChange>,
    pub is_cut: bool,
    /// The ballot that judges every claim.
    pub lead: Option<String>,
}

/// How much of a change an `intent` call sees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Share {
    Whole,
    /// The first shard. It judges every claim, and looks up the rest.
    First,
    /// Another shard. It reports only the claims that this contradicts.
    #[default]
    Other,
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
    pub citations: BTreeSet<String>,
    pub pieces: Vec<Piece>,
    pub files: Vec<FileChange>,
    /// Files that span shards, each stored once. `files` has only this shard's share of them.
    pub large_files: Vec<PayloadRef>,
    /// Every path of the change, or as many as are worth listing.
    pub other_paths: String,
    /// The approved criteria and plan.
    #[serde(default)]
    pub approved: String,
    /// What the change is said to do. Only the `intent` reviewer has any.
    #[serde(default)]
    pub texts: Vec<FileChange>,
    #[serde(default)]
    pub share: Share,
    /// The findings on record that bear on these pieces.
    #[serde(default)]
    pub earlier: Vec<Earlier>,
    /// The hunks that the pieces are part of.
    #[serde(default)]
    pub hunks: Vec<HunkSpan>,
    /// A digest of the tree that look-ups are served from. `None` for a diff, which has no base to identify the tree.
    #[serde(default)]
    pub tree: Option<Digest>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailedJob {
    pub id: u64,
    pub name: String,
    pub models: Vec<String>,
    /// The end of the job's log, with credentials masked.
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

    pub fn note_lead(&mut self, task: &Task, ballot: &TaskId) {
        if let Some(intent) = self.intent.as_mut().filter(|_| task.share != Share::Other) {
            intent.lead = Some(ballot.to_string());
        }
    }

    /// The work that this reviewer's findings are recorded on. For the `intent` reviewer it includes the stated texts,
    /// which are returned too.
    pub fn work_of(&self, reviewer: &str) -> Option<(Work, &[FileChange])> {
        let work = self.work.as_ref()?;
        Some(match self.intent.as_ref().filter(|intent| intent.reviewer == reviewer) {
            Some(intent) => (work.with_texts(&intent.texts), &intent.texts),
            None => (work.clone(), &[]),
        })
    }

    pub fn blocked_by(obstacle: Obstacle) -> Self {
        Self { obstacles: vec![obstacle], ..Self::default() }
    }
}

impl Task {
    /// Equal for tasks that ask the same. Line numbers, and whatever is said of earlier findings, are left out.
    pub fn request(&self) -> Digest {
        let pieces: Vec<_> = self.pieces.iter().map(|piece| &piece.digest).collect();
        let Self { models, effort, system, look_up_bytes, other_paths, approved, texts, share, .. } = self;
        digest(&(models, effort, system, look_up_bytes, other_paths, approved, texts, share, pieces))
    }

    /// The findings that the reviewer is asked about.
    pub fn questions(&self) -> impl Iterator<Item = &Earlier> {
        self.earlier.iter().filter(|earlier| matches!(earlier.mention, Mention::Owned(_) | Mention::Resembles))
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
