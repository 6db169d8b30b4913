//! What belongs to one pull request or branch: the ids of its findings, and its rounds. An id never changes.

use std::collections::{BTreeMap, BTreeSet};

use gavel_ids::{CommitSha, Digest};
use gavel_verdict::FindingId;
use serde::{Deserialize, Serialize};

/// An approval is looked for among this many earlier heads.
const MOST_HEADS: usize = 250;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ledger {
    /// By each finding's key.
    pub ids: BTreeMap<Digest, Numbered>,
    /// The heads that were reviewed, oldest first.
    pub rounds: Vec<Round>,
    /// The number of the last round that was not blocked, or zero.
    pub last_unblocked: u32,
    /// The `intent` reviewer has raised a finding, in this round or an earlier one.
    #[serde(default)]
    pub intent_has_objected: bool,
    /// A finding of `medium` or above has been reported without blocking.
    #[serde(default)]
    pub had_serious_suggestion: bool,
    /// The paths that each reviewer read in the last round.
    pub read: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Numbered {
    pub id: FindingId,
    /// The finding was first raised on unchanged lines that its reviewer had read in the round before.
    pub is_late: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Round {
    /// Heads with the same change share a number.
    pub number: u32,
    pub head: CommitSha,
    pub base_branch: String,
    #[serde(default)]
    pub merge_base: CommitSha,
    pub digest: Digest,
}

/// Names a change by its two ends, as git does.
pub fn commit_range(merge_base: &str, head: &str) -> String {
    if merge_base.is_empty() { head.into() } else { format!("{merge_base}..{head}") }
}

impl Ledger {
    pub fn round(&self) -> u32 {
        self.rounds.last().map_or(1, |round| round.number)
    }

    /// Records a reviewed head, and sets its round's number. `was_blocked` says whether the head before it was blocked.
    pub fn count_round(&mut self, mut round: Round, was_blocked: bool) {
        let is_next = self.rounds.last().is_some_and(|last| last.digest != round.digest);
        if is_next && !was_blocked {
            self.last_unblocked = self.round();
        }
        round.number = self.round() + u32::from(is_next);
        if self.rounds.last() != Some(&round) {
            self.rounds.push(round);
        }
        self.rounds.drain(..self.rounds.len().saturating_sub(MOST_HEADS));
    }

    /// The ranges that have had the same change as the last one. An approval of one is an approval of all.
    pub fn same_heads(&self) -> Vec<String> {
        let Some(last) = self.rounds.last() else { return Vec::new() };
        let same = self.rounds.iter().filter(|it| (&it.digest, &it.base_branch) == (&last.digest, &last.base_branch));
        same.map(|round| commit_range(&round.merge_base, &round.head)).collect()
    }
}
