//! What Gavel knows of one pull request: its current run, and what people have decided about it.

use std::collections::{BTreeMap, BTreeSet};

use gavel_change::is_prose;
use gavel_ids::{CommitSha, Digest, digest};
use gavel_ledger::{Waiver, commit_range};
use gavel_pipeline::{EventId, Failure, Key, Retention, RunId, Table, Time};
use gavel_verdict::{Act, Authorship, Edits, LapseCause};
use serde::{Deserialize, Serialize};

use crate::{OwnPushes, Target};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pull {
    pub state: PullState,
    /// The only run that may spend or post.
    pub run: Option<RunId>,
    /// The run that it replaced, whose check may need closing.
    pub previous: Option<RunId>,
    /// Runs that only show a failed event. They hold their commits until the pull request is read again.
    #[serde(rename = "strays")]
    pub placeholders: Vec<RunId>,
    /// The event that started the current run.
    pub started_by: Option<EventId>,
    pub head: CommitSha,
    pub base_branch: String,
    /// Where the head parts from the base branch.
    #[serde(default)]
    pub merge_base: CommitSha,
    /// The base branch's tip when that was last confirmed.
    #[serde(default)]
    pub base_tip: CommitSha,
    /// The base has moved under this head, so GitHub's own list of the pull request's commits is out of date.
    #[serde(default)]
    pub base_moved: bool,
    /// The repository's latest known name. A run keeps the one that it started with.
    #[serde(default)]
    pub repository_name: Option<String>,
    pub draft: bool,
    /// When the head, the base branch or the merge base last changed.
    pub changed: Option<ChangeSeen>,
    /// The head that a maintainer let in from an outside fork.
    pub trusted_head: Option<CommitSha>,
    /// Lower-case logins of the author, and of anyone else who counts as having written the whole change.
    pub contributors: BTreeSet<String>,
    /// The paths that each other person has edited.
    #[serde(default)]
    pub edits: BTreeMap<String, BTreeSet<String>>,
    /// The paths edited by pushes whose webhooks came after Gavel had read a later head.
    #[serde(default)]
    pub late_edits: BTreeMap<String, BTreeSet<String>>,
    /// The attribution ids of the commits and pushes that `edits` covers, so that none is read twice.
    #[serde(default)]
    pub attributed: BTreeSet<String>,
    /// GitHub does not list every commit, so anyone may be a contributor.
    #[serde(default)]
    pub has_unlisted_commits: bool,
    pub issue: Option<u64>,
    pub spec: SpecOrPlan,
    pub plan: SpecOrPlan,
    pub waivers: Vec<Waiver>,
    pub approvals: Vec<Approval>,
    /// GitHub's Approve button gets no reply, so the check says why it was refused.
    #[serde(default)]
    pub refused_approvals: BTreeMap<String, LapseCause>,
    pub overrides: Vec<Override>,
    /// The objectors, by login. They are kept only under a policy that has `approvals`.
    #[serde(default)]
    pub objectors: BTreeMap<String, Objector>,
    #[serde(default)]
    pub own_pushes: OwnPushes,
    /// A head whose commits were all read, and all name the pull request's author as theirs.
    #[serde(default)]
    pub authors_own_head: Option<CommitSha>,
    /// The latest merge groups that rest on this pull request's verdict.
    pub groups: Vec<RunId>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PullState {
    #[default]
    Open,
    Closed,
    Merged,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangeSeen {
    /// When it was read from GitHub. The event that led to that may be older than the change.
    pub at: Time,
    pub event: EventId,
}

/// A spec or a plan.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SpecOrPlan {
    /// A digest of the text as it is now.
    pub digest: Digest,
    pub changed: Option<ChangeSeen>,
    pub faults: Vec<String>,
    /// The approvals of the text as it is now.
    pub approvals: Vec<Act>,
    /// Who last approved an earlier text.
    #[serde(default)]
    pub outdated: BTreeSet<String>,
    /// What reviewers are given. Empty until it is approved.
    pub approved_text: String,
    /// What was last approved, while that approval has lapsed. An author's edit doesn't take its claims back.
    #[serde(default)]
    pub lapsed_text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approval {
    /// GitHub's review. The operator's approval has none.
    pub review: Option<u64>,
    pub head: CommitSha,
    pub base_branch: String,
    #[serde(default)]
    pub merge_base: CommitSha,
    /// A withdrawn approval stays on record, so that a late copy of the approving event can't bring it back.
    pub withdrawn: bool,
    pub act: Act,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Override {
    pub head: CommitSha,
    pub base_branch: String,
    #[serde(default)]
    pub merge_base: CommitSha,
    pub act: Act,
}

/// Someone who has requested changes, or has had a review dismissed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Objector {
    pub has_write_access: bool,
    /// Their latest review that is more than a comment.
    pub review: u64,
    pub requests_changes: bool,
}

/// A command or an approval, whether or not it was accepted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Audit {
    pub act: Act,
    pub what: String,
    pub answer: String,
}

impl Pull {
    pub fn key(target: &Target) -> Key {
        target.key("pull")
    }

    pub async fn load(table: &Table, target: &Target) -> Result<Self, Failure> {
        Ok(table.get(&Self::key(target)).await?.unwrap_or_default())
    }

    /// `change` may run more than once, so it must not add anything twice.
    pub async fn update(table: &Table, target: &Target, mut change: impl FnMut(&mut Pull)) -> Result<Self, Failure> {
        let apply = |pull: Option<Pull>| {
            let mut pull = pull.unwrap_or_default();
            change(&mut pull);
            Ok(pull)
        };
        table.update(&Self::key(target), Retention::Record, apply).await
    }

    pub fn is_live(&self, run: &RunId) -> bool {
        self.state == PullState::Open && self.run.as_ref() == Some(run)
    }

    pub fn authorship(&self) -> Authorship {
        let code_editors = self.edits.iter().filter(|(_, paths)| !paths.iter().all(|path| is_prose(path)));
        Authorship {
            authors: self.contributors.clone(),
            edits: Edits(self.edits.clone()),
            late_edits: Edits(self.late_edits.clone()),
            code_editors: code_editors.map(|(login, _)| login.clone()).collect(),
            is_incomplete: self.has_unlisted_commits,
        }
    }

    /// The head, the base branch and the merge base. If one of them differs, it may be another change.
    pub fn position(&self) -> (&str, &str, &str) {
        (&self.head, &self.base_branch, &self.merge_base)
    }
}

impl Approval {
    pub fn range(&self) -> String {
        commit_range(&self.merge_base, &self.head)
    }

    /// True if this records a dismissal or a request for changes, and never was an approval.
    pub fn is_only_withdrawal(&self) -> bool {
        self.withdrawn && self.merge_base.is_empty()
    }
}

impl Audit {
    pub async fn record(&self, table: &Table, target: &Target, event: &EventId) -> Result<(), Failure> {
        table.put(&target.key(format!("audit#{event}#{}", &digest(&self.what)[..8])), self, Retention::Record).await
    }

    /// Oldest first.
    pub async fn list(table: &Table, target: &Target) -> Result<Vec<Self>, Failure> {
        let mut audits: Vec<Self> = table.list(&target.key("").partition, "audit#").await?;
        audits.sort_by(|a, b| a.act.when.cmp(&b.act.when));
        Ok(audits)
    }
}
