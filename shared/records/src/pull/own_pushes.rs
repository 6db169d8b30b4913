//! The heads that a pull request's author is known to have pushed. A commit can name anyone, but GitHub vouches for
//! who sent a push. A head counts only with an unbroken chain back to the opening, so a lost webhook fails closed.

use std::collections::BTreeMap;

use gavel_ids::CommitSha;
use serde::{Deserialize, Serialize};

/// Keeps the pull request's record small. A longer chain counts as broken.
const MOST_PUSHES: usize = 50;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OwnPushes {
    /// The head and the base branch that it was opened with.
    opened: Option<(CommitSha, String)>,
    /// From each head to the one that it replaced.
    pushes: BTreeMap<CommitSha, CommitSha>,
}

impl OwnPushes {
    pub fn open(&mut self, head: &CommitSha, base_branch: &str) {
        self.opened = Some((head.clone(), base_branch.into()));
    }

    pub fn push(&mut self, before: &CommitSha, head: &CommitSha) {
        if self.pushes.len() < MOST_PUSHES {
            self.pushes.entry(head.clone()).or_insert_with(|| before.clone());
        }
    }

    /// Against another base, the same head brings in commits that its author never offered.
    pub fn lead_to(&self, head: &CommitSha, base_branch: &str) -> bool {
        let Some((first, _)) = self.opened.as_ref().filter(|(_, base)| base == base_branch) else { return false };
        std::iter::successors(Some(head), |head| self.pushes.get(*head)).take(MOST_PUSHES + 1).any(|head| head == first)
    }
}
