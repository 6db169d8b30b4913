//! What a reviewer said: its raw text, and the opinion that code read from it.

use gavel_pipeline::{Key, PayloadRef, Repository, TaskId, digest};
use gavel_verdict::{Evidence, Policy, Reply, Reported, Vote, undecided_vote};
use serde::{Deserialize, Serialize};

use crate::{Call, scope};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answered {
    pub opinion: Opinion,
    /// The first answer and, if one was asked for, the repair.
    pub attempts: Vec<Attempt>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    pub text: String,
    /// Why the text is not a whole answer, if the provider said so.
    pub stopped: Option<String>,
    pub cut_off: bool,
    /// The models before this one in the fallback order, each with its failure.
    pub passed_over: Vec<String>,
    pub call: Call,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opinion {
    pub model: Option<String>,
    pub reply: Reply,
    pub findings: Vec<Sighting>,
    /// The keys of the earlier findings that it was asked about.
    pub asked: Vec<String>,
    pub fixes: Vec<FixClaim>,
}

/// A finding whose evidence has been checked against what its reviewer was shown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sighting {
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

/// A valid, non-abstaining opinion of one piece. The first one stands, so asking again changes nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Memo {
    pub ballot: TaskId,
    /// The whole [`Answered`].
    pub answered: PayloadRef,
    pub opinion: Opinion,
}

impl Opinion {
    pub fn none(reply: Reply) -> Self {
        Self { model: None, reply, findings: Vec::new(), asked: Vec::new(), fixes: Vec::new() }
    }
}

impl Memo {
    /// Whether, findings aside, this policy takes it as a go.
    pub fn passes(&self, policy: &Policy) -> bool {
        undecided_vote(&self.opinion.reply, policy) == Vote::Go
    }

    pub fn key(repository: &Repository, memory: &str, piece_digest: &str) -> Key {
        Key::new(format!("memo#{}#{}", scope(repository), digest(&(memory, piece_digest))), "memo")
    }
}
