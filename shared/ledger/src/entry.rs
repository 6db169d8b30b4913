//! What a repository knows of one finding: what was reported, and its state on each version that had it.

use std::collections::{BTreeMap, BTreeSet};

use gavel_ids::{CommitSha, Digest};
use gavel_verdict::{Cause, Evidence, Reported};
use serde::{Deserialize, Serialize};

use crate::{Anchor, CheckedFinding, HunkPrint, Site, VersionId, Waiver, Work};

pub const UNDESCRIBED: &str =
    "No description of this finding can be read. `gavel explain` shows the reviewer's answer.";
/// These keep an entry small, however many rounds it lives through.
const MOST_SIGHTINGS: usize = 32;
const MOST_COMMITS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// Names the finding in the whole repository. Its id, such as `F3`, holds only within one ledger.
    pub key: Digest,
    pub reviewer: String,
    /// The `intent` reviewer raised it, so the texts are part of its versions.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_of_intent: bool,
    pub reported: Reported,
    pub evidence: Evidence,
    /// Oldest first.
    pub sightings: Vec<Sighting>,
    /// The waivers that count throughout the repository.
    pub waivers: Vec<Waiver>,
    /// The name of each of its disputes, oldest first, with the code that it is about.
    pub disputes: Vec<(String, Digest)>,
}

/// A finding on one version.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sighting {
    pub version: VersionId,
    pub state: State,
    pub site: Site,
    /// The pull requests, branches and commits that have had this version.
    pub branches: BTreeSet<String>,
    pub commits: Vec<CommitSha>,
    /// One of those pull requests has merged into a gated branch.
    pub is_merged: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// The version owns the finding, and no reviewer has spoken of it there.
    Carried,
    Open,
    /// A reviewer was asked about it, and did not say.
    Unanswered,
    /// A reviewer said that it is fixed. Holds why that doesn't count.
    Refused(String),
    Fixed(FixedBy),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FixedBy {
    /// The file that fixes the finding.
    pub path: String,
    /// The fix also counts on any version that edits these files in the same way. Emptied if the finding is open on
    /// such a version.
    pub files: BTreeMap<String, Option<Digest>>,
    /// The fix came from the merge base, so it counts on another base only if these files are the same there.
    pub is_in_base: bool,
    /// The hunks of `path`, by which a squash of the work is recognised.
    pub hunks: Vec<HunkPrint>,
}

impl State {
    /// On one version a state replaces only one of lower weight, so any `open` beats any `fixed`.
    fn weight(&self) -> u8 {
        match self {
            State::Carried => 0,
            State::Unanswered | State::Refused(_) => 1,
            State::Fixed(_) => 2,
            State::Open => 3,
        }
    }
}

impl Sighting {
    pub fn fix(&self) -> Option<&FixedBy> {
        if let State::Fixed(fix) = &self.state { Some(fix) } else { None }
    }

    /// The hunks that a base has once this work has merged.
    pub fn hunks(&self) -> &[HunkPrint] {
        self.fix().map_or(&self.site.hunks, |fix| &fix.hunks)
    }
}

/// Too little of the finding could be read for anyone to fix it, or to say whether it is still there.
pub(crate) fn is_fragment(reported: &Reported, evidence: &Evidence) -> bool {
    reported.description == UNDESCRIBED && matches!(evidence, Evidence::Fails(_))
}

impl Entry {
    pub fn new(key: Digest, reviewer: &str, CheckedFinding { reported, evidence }: CheckedFinding) -> Self {
        let (sightings, waivers, disputes) = Default::default();
        Self { key, reviewer: reviewer.into(), is_of_intent: false, reported, evidence, sightings, waivers, disputes }
    }

    /// The sightings that have the fault, latest first.
    pub fn unfixed(&self) -> impl Iterator<Item = &Sighting> {
        self.sightings.iter().rev().filter(|sighting| sighting.fix().is_none())
    }

    /// The sightings on which a reviewer raised it or said that it is open, latest first.
    pub fn open(&self) -> impl Iterator<Item = &Sighting> {
        self.sightings.iter().rev().filter(|sighting| sighting.state == State::Open)
    }

    pub(crate) fn is_fragment(&self) -> bool {
        is_fragment(&self.reported, &self.evidence)
    }

    pub(crate) fn last_anchor(&self) -> Option<&Anchor> {
        self.unfixed().find_map(|sighting| sighting.site.anchor.as_ref())
    }

    /// Every file that it has been tied to.
    pub(crate) fn paths(&self) -> BTreeSet<&String> {
        self.unfixed().flat_map(|sighting| sighting.site.paths()).collect()
    }

    pub fn has_note_of(&self, work: &Work) -> bool {
        self.sightings.iter().any(|it| it.version == work.version && it.branches.is_superset(&work.branches))
    }

    /// Records the finding's state on the work's version.
    pub fn note(&mut self, work: &Work, state: State, site: &Site) {
        let mut sighting = match self.sightings.iter().position(|sighting| sighting.version == work.version) {
            Some(index) => self.sightings.remove(index),
            None => {
                let (version, site) = (work.version.clone(), site.clone());
                let (branches, commits) = Default::default();
                Sighting { version, state: State::Carried, site, branches, commits, is_merged: false }
            }
        };
        if state.weight() >= sighting.state.weight() && (site.anchor.is_some() || sighting.site.anchor.is_none()) {
            sighting.site = site.clone();
        }
        if state.weight() > sighting.state.weight() {
            sighting.state = state;
        }
        sighting.branches.extend(work.branches.iter().cloned());
        let fix_path = sighting.fix().map(|fix| &fix.path);
        let is_committed = sighting.site.paths().chain(fix_path).all(|path| !work.uncommitted.contains(path));
        sighting.commits.extend(work.head.clone().filter(|head| is_committed && !sighting.commits.contains(head)));
        // Later commits nearly always contain the first, so that one stays.
        if sighting.commits.len() > MOST_COMMITS {
            sighting.commits.remove(1);
        }
        self.sightings.push(sighting);
        if self.sightings.len() > MOST_SIGHTINGS {
            self.forget_one();
        }
    }

    /// Drops one sighting. It spares the first and, if it can, the latest of each branch.
    fn forget_one(&mut self) {
        let all = &self.sightings;
        let has_successor = |index: &usize| all[index + 1..].iter().any(|later| later.branches == all[*index].branches);
        let index = (1..all.len()).find(has_successor).unwrap_or(1);
        self.sightings.remove(index);
    }

    /// A repeated report can make the finding graver or better founded, and never milder.
    pub fn repeat(&mut self, CheckedFinding { reported, evidence }: &CheckedFinding) {
        let own = &mut self.reported;
        if reported.gravity() > own.gravity() {
            own.severity = reported.severity;
        }
        if reported.cause == Cause::Security {
            own.cause = Cause::Security;
        }
        own.in_scope |= reported.in_scope;
        // Takes the new description if the stored one is missing, or is only its start because an answer was cut short.
        if own.description == UNDESCRIBED || reported.description.starts_with(&own.description) {
            own.description.clone_from(&reported.description);
        }
        match (&mut self.evidence, evidence) {
            (Evidence::Holds(own), Evidence::Holds(place)) => own.on_changed_line |= place.on_changed_line,
            (_, Evidence::Holds(_)) => {
                *own =
                    Reported { severity: own.severity, cause: own.cause, in_scope: own.in_scope, ..reported.clone() };
                self.evidence = evidence.clone();
            }
            _ => {}
        }
    }

    /// A pull request has merged into a gated branch. Its branch may now be used for other work.
    pub fn merge(&mut self, pull: &str, branches: &BTreeSet<String>) {
        for sighting in &mut self.sightings {
            sighting.is_merged |= sighting.branches.contains(pull);
            sighting.branches.retain(|branch| !branches.contains(branch));
        }
    }
}
