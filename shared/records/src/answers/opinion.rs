//! What a reviewer said: its raw text, and the opinion that code read from it.

use gavel_ids::Digest;
use gavel_ledger::{CheckedFinding, Observation};
use gavel_verdict::{Brief, Reply};
use serde::{Deserialize, Serialize};

use crate::{Attempt, Call, Turn};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answered {
    pub opinion: Opinion,
    /// The answers that asked for look-ups, which come before the attempts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub turns: Vec<Turn>,
    /// The concluding answer and, if one was asked for, the repair.
    pub attempts: Vec<Attempt>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opinion {
    pub model: Option<String>,
    pub reply: Reply,
    pub findings: Vec<CheckedFinding>,
    /// What it establishes about findings, new and earlier.
    #[serde(default)]
    pub observations: Vec<Observation>,
    /// The keys of the findings that it reports.
    #[serde(default)]
    pub reported: Vec<Digest>,
    /// The keys of the findings that it left out only because they were on record. A change that reuses this answer
    /// owns them.
    #[serde(default)]
    pub left_out: Vec<Digest>,
    /// Only from the `intent` reviewer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub brief: Option<Brief>,
    /// Why its look-ups were not served.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub without_look_ups: Option<String>,
}

impl Answered {
    /// Every call that it took, in order.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.turns.iter().map(|turn| &turn.attempt).chain(&self.attempts).map(|attempt| &attempt.call)
    }
}

impl Opinion {
    pub fn none(reply: Reply) -> Self {
        Self {
            model: None,
            reply,
            findings: Vec::new(),
            observations: Vec::new(),
            reported: Vec::new(),
            left_out: Vec::new(),
            brief: None,
            without_look_ups: None,
        }
    }
}
