//! Remembered answers, by piece. None is ever replaced, so reading a piece again can only add findings.

use gavel_change::Change;
use gavel_ids::{Digest, digest};
use gavel_pipeline::{Failure, Key, PayloadRef, Retention, Table, TaskId, Time};
use gavel_verdict::{Policy, Vote, undecided_vote};
use serde::{Deserialize, Serialize};

use crate::{LookedAt, Opinion, Run, scope};

/// What one answer said of one piece.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Memo {
    pub ballot: TaskId,
    /// The whole [`Answered`](crate::Answered).
    pub answered: PayloadRef,
    pub opinion: Opinion,
    /// Without this, which version 0.1.0 did not record, its findings count and its vote does not.
    #[serde(default)]
    pub basis: Option<Basis>,
}

/// What an answer depended on, besides its piece and its reviewer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Basis {
    /// The whole `Change` that the piece was part of.
    pub change: PayloadRef,
    pub version: ChangeVersion,
    /// The call's [`Assignment`](crate::Assignment), which has the pieces that were read beside this one.
    pub task: PayloadRef,
    /// Equal for calls that ask the same about the same change.
    pub call: Digest,
    /// Of the system prompt and the effort.
    pub prompt: Digest,
    /// A digest of the approved criteria and plan, if there were any.
    pub intent: Option<Digest>,
    /// What its look-ups were served. Its vote stands only while they would be served the same.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub looked_at: Vec<LookedAt>,
    /// The [`ChangeVersion::tree`] that they were all served from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tree: Option<Digest>,
    pub at: Time,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangeVersion {
    /// Of the edits. A clean rebase keeps it.
    pub digest: Digest,
    /// Of the files' new contents, which a rebase can alter around the edits.
    pub blobs: Digest,
}

impl ChangeVersion {
    pub fn of(change: &Change) -> Self {
        let blobs: Vec<_> = change.files.iter().map(|file| &file.blob).collect();
        Self { digest: change.digest(), blobs: digest(&blobs) }
    }

    /// Equal for runs whose look-ups are served the same. `None` for a diff, which has no base to tell by, and for a
    /// partial review, whose look-ups see edits outside its change.
    pub fn tree(&self, run: &Run) -> Option<Digest> {
        (!run.base.is_empty() && run.target.part().is_none()).then(|| digest(&(self, &run.base, &run.policy.exempt)))
    }
}

impl Basis {
    /// True if the answer's look-ups are known to be served the same from `tree`, without serving them again.
    pub fn holds_in(&self, tree: Option<&Digest>) -> bool {
        self.looked_at.is_empty() || (tree.is_some() && self.tree.as_ref() == tree)
    }
}

impl Memo {
    /// True if this answer counts as a `go` vote under the policy, ignoring its findings.
    pub fn passes(&self, policy: &Policy) -> bool {
        undecided_vote(&self.opinion.reply, policy) == Vote::Go
    }

    /// Newest first. `memory` stands for the reviewer, as in [`Task`](crate::Task).
    pub async fn list(table: &Table, run: &Run, memory: &str, piece_digest: &str) -> Result<Vec<Self>, Failure> {
        let mut memos: Vec<Self> = table.list(&partition(run, memory, piece_digest), "memo").await?;
        memos.sort_by_key(|memo| std::cmp::Reverse(memo.basis.as_ref().map(|basis| basis.at)));
        Ok(memos)
    }

    pub async fn record(&self, table: &Table, run: &Run, memory: &str, piece_digest: &str) -> Result<(), Failure> {
        let sort = format!("memo#{}", &digest(&(&self.ballot, &self.answered))[..16]);
        table.put(&Key::new(partition(run, memory, piece_digest), sort), self, Retention::Source).await
    }
}

fn partition(run: &Run, memory: &str, piece_digest: &str) -> String {
    format!("memo#{}#{}", scope(&run.target.repository), digest(&(memory, piece_digest)))
}
