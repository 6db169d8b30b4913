//! Everything that a verdict rests on. Stored facts are enough to explain it and to compute it again.

use serde::{Deserialize, Serialize};

use crate::{Finding, ModelVerdict};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    pub base_branch: String,
    /// One for the first version of the change that was reviewed.
    pub round: u32,
    pub parts: Vec<Part>,
    pub ballots: Vec<Ballot>,
    pub findings: Vec<Finding>,
    pub obstacles: Vec<Obstacle>,
    /// `None` away from GitHub, where approvals are listed but not waited for.
    pub people: Option<People>,
}

/// A changed file or, with no names, the change as a whole.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    /// The path, then the old path of a renamed file. Path rules see both.
    pub names: Vec<String>,
    /// It is part of the gate itself, so it always needs a person's approval.
    pub guarded: bool,
    pub reading: Reading,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reading {
    /// The ids of the ballots that cover it. A reviewer has several when the file was split.
    Routed(Vec<String>),
    Exempt(String),
    Unread(String),
}

/// What one reviewer made of one shard.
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cast {
    pub says: ModelVerdict,
    pub confidence: Option<f64>,
    /// It lists a finding, or holds an earlier one open.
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

/// Only acts that still apply to this change, by people who are not its authors.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct People {
    pub approvals: Vec<Act>,
    pub plan: Signoff,
    pub spec: Signoff,
    pub overrides: Vec<Act>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signoff {
    /// Why the text can't count as approved, whoever says so.
    pub faults: Vec<String>,
    pub approvals: Vec<Act>,
}

/// Who did something, when and why.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Act {
    pub who: String,
    pub when: String,
    pub why: String,
    /// Done with the operator's own credentials, which no repository's policy narrows.
    pub operator: bool,
}
