//! What the `intent` reviewer tells the person who merges. Its findings are ordinary ones; the brief decides nothing.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Each text that says what a change is for stands beside its files, under a path that git can't have.
pub const DESCRIPTION: &str = "/description";
pub const ISSUE: &str = "/issue";
pub const TASK: &str = "/task";
pub const APPROVED: &str = "/approved";

pub fn is_text(path: &str) -> bool {
    [DESCRIPTION, ISSUE, TASK, APPROVED].contains(&path)
}

words!(ClaimStatus { Unmet = "unmet", Unknown = "unknown", Met = "met" });

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Brief {
    /// What the code changes, in a model's words.
    pub summary: String,
    /// The unmet ones first.
    pub claims: Vec<Claim>,
    /// Claims that were unmet, and have since been taken out of the text.
    pub taken_back: Vec<String>,
    /// Up to three places that most deserve a person's eyes.
    pub read_first: Vec<Spot>,
    /// The files that reviewers read beyond the change, and the text that they searched for.
    pub looked_up: Vec<String>,
    pub searched_for: Vec<String>,
    /// The description or the issue was too long, and only its start was checked.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cut: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Claim {
    /// From the description, the linked issue, the task, or an approved spec or plan.
    pub quote: String,
    pub status: ClaimStatus,
    pub reason: String,
}

/// A changed line, and what is said of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Spot {
    pub path: String,
    pub line: Option<u32>,
    pub quote: String,
    pub reason: String,
}

/// The `intent` reviewer's part in a run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Intent {
    /// The ids of its ballots. They cover no file, and each must be a vote.
    pub ballots: Vec<String>,
    /// `None` if it gave no answer.
    pub brief: Option<Brief>,
}
