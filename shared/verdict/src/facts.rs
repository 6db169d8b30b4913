//! Everything that a verdict rests on. Stored facts are enough to explain it and to compute it again.

use std::collections::BTreeMap;

use gavel_ids::Digest;
use serde::{Deserialize, Serialize};

use crate::{Act, Authorship, Finding, Intent, Lapse, Team};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    pub base_branch: String,
    /// One for the first version of the change that was reviewed.
    pub round: u32,
    /// The number of the last round that was not blocked, or zero.
    #[serde(default)]
    pub last_unblocked: u32,
    pub parts: Vec<Part>,
    /// Added and removed. `None` if the change was not read, or its size was not kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed_lines: Option<usize>,
    /// The `intent` reviewer has raised a finding on this pull request, in any round.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub intent_has_objected: bool,
    /// In some round, a finding of `medium` or above did not block. No reviewer is asked whether such a one is fixed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub had_serious_suggestion: bool,
    pub ballots: Vec<Ballot>,
    pub findings: Vec<Finding>,
    pub obstacles: Vec<Obstacle>,
    /// Why reviewers could not look anything up, though the policy allows it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub without_look_ups: Option<String>,
    /// `None` in a local run, which lists the approvals needed but doesn't wait for them.
    pub people: Option<People>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lapses: Vec<Lapse>,
    /// `None` if that reviewer was not asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub intent: Option<Intent>,
}

/// A changed file or, with no names, the change as a whole.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    /// The path, then the old path of a renamed file. Path rules see both.
    pub names: Vec<String>,
    /// True if the file configures the gate. Such a file always needs a person's approval.
    pub guarded: bool,
    pub reading: Reading,
    /// Set if no reviewer can read the file, so that a person may vouch for it. A digest of its names and blob id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blob: Option<Digest>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reading {
    /// The ids of the ballots that cover it. A reviewer has several when the file was split.
    Routed(Vec<String>),
    Exempt(String),
    Unread(String),
}

/// One reviewer's answer for one shard.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ballot {
    pub id: String,
    pub reviewer: String,
    /// The model that answered.
    pub model: Option<String>,
    pub reply: Reply,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Cast(Cast),
    /// Well-formed JSON with no `verdict` or `state`.
    NoVerdict,
    Invalid(String),
    Missing(String),
    /// The reviewer was not asked, because a budget is spent.
    Unaffordable(String),
}

impl Reply {
    /// What an answer that asks for look-ups counts as, until another follows it.
    pub fn unconcluded() -> Self {
        Reply::Missing("it asked for look-ups, and never concluded".into())
    }
}

words!(
    /// What the model said. It is kept for audit and can never clear a finding.
    ModelVerdict {
        Approve = "approve",
        RequestChanges = "request_changes",
        Comment = "comment",
        Abstain = "abstain",
        NoGo = "no-go",
    }
);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cast {
    pub says: ModelVerdict,
    pub confidence: Option<f64>,
    /// True if the answer lists a finding, or says that an earlier one is still open.
    pub lists_findings: bool,
    pub summary: String,
}

/// What kept the change from being reviewed as usual.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    Failure(String),
    PolicyUnreadable(String),
    BudgetSpent(String),
    OverLimit(String),
    Draft,
    StrangersFork,
}

/// The acts that are about this very change. [`Rights`](crate::Rights) says which of them count.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct People {
    pub approvals: Vec<Act>,
    pub plan: Signoff,
    pub spec: Signoff,
    pub overrides: Vec<Act>,
    /// The approvals of this or an earlier change that had an unread file as it is now, by the part's `blob`.
    #[serde(default)]
    pub vouches: BTreeMap<Digest, Vec<Act>>,
    #[serde(default)]
    pub authorship: Authorship,
    /// Who opened the pull request, if each push since is known to be theirs and its base is still the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sole_pusher: Option<String>,
    /// It lands together with other pull requests, whose code it rests on.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_stacked: bool,
    /// Those with write access who have requested changes or had a review dismissed, and whether a request stands.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub objectors: BTreeMap<String, bool>,
    /// It only words the ways forward, so it is added when a report is made. `None` if it is not known.
    #[serde(skip)]
    pub team: Option<Team>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signoff {
    /// Problems with the text. While there are any, no approval of it counts.
    pub faults: Vec<String>,
    pub approvals: Vec<Act>,
}
