//! What a reviewer said: its raw text, and the opinion that code read from it.

use gavel_verdict::{Evidence, Reply, Reported};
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
    /// The keys of the earlier findings that it was asked about.
    pub asked: Vec<String>,
    pub fixes: Vec<FixClaim>,
    /// The keys of those that it says are still open.
    #[serde(default)]
    pub open: Vec<String>,
    /// Why its look-ups were not served.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub without_look_ups: Option<String>,
}

/// A finding whose evidence has been checked against what its reviewer was shown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckedFinding {
    pub reported: Reported,
    pub evidence: Evidence,
}

/// A reviewer's word that an earlier finding is fixed. It counts only once its quote is verified.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FixClaim {
    /// The finding's key, which unlike its id holds across pull requests.
    pub finding: String,
    pub path: String,
    pub quote: String,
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
            asked: Vec::new(),
            fixes: Vec::new(),
            open: Vec::new(),
            without_look_ups: None,
        }
    }
}
