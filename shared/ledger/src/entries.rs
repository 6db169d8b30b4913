//! Adds to a ledger. Nothing leaves it, and a finding keeps its id.

use std::collections::HashMap;

use gavel_change::{Change, Side, squash};
use gavel_ids::Digest;
use gavel_records::{Entry, Ledger, Round, Run, Trail};
use gavel_verdict::{Finding, FindingId, Reported};

use crate::Files;
use crate::anchor::is_in;
use crate::indexed_file::TELLING;

pub struct IndexedLedger {
    pub ledger: Ledger,
    index: Index,
}

/// Finds an entry without reading them all.
#[derive(Clone, Debug, Default)]
struct Index {
    /// How many entries it covers.
    entries: usize,
    last_id: u32,
    by_sameness: HashMap<[String; 3], Vec<usize>>,
    /// Where entries are in the change that is being entered.
    lines: HashMap<usize, Option<u32>>,
}

impl IndexedLedger {
    pub fn new(ledger: Ledger) -> Self {
        Self { ledger, index: Index::default() }
    }

    /// The entries that are the same finding as this, by index.
    pub fn twins(&mut self, reported: &Reported) -> Vec<usize> {
        let index = &mut self.index;
        for (at, Entry { finding, .. }) in self.ledger.entries.iter().enumerate().skip(index.entries) {
            index.by_sameness.entry(finding.reported.sameness()).or_default().push(at);
            index.last_id = index.last_id.max(finding.id.0);
        }
        index.entries = self.ledger.entries.len();
        index.by_sameness.get(&reported.sameness()).cloned().unwrap_or_default()
    }

    /// Adds an entry unless it is there already, and returns its index. The same finding keeps its id, but each place
    /// that has its line gets an entry, so that a waiver or a ruling is bound to the code around that place.
    pub fn admit(&mut self, mut entry: Entry, files: &Files) -> usize {
        let words = |one: &Finding| {
            let Reported { severity, cause, in_scope, description, .. } = one.reported.clone();
            (one.reviewer.clone(), severity, cause, in_scope, description, std::mem::discriminant(&one.evidence))
        };
        let twins = self.twins(&entry.finding.reported);
        let line = |one: &Finding| files.locate(&one.reported).map(|(_, found)| found.line);
        let here = twins.first().and_then(|_| line(&entry.finding));
        let is_it = |twin: &&usize| {
            let old = &self.ledger.entries[**twin].finding;
            *self.index.lines.entry(**twin).or_insert_with(|| line(old)) == here && words(old) == words(&entry.finding)
        };
        if let Some(index) = twins.iter().find(is_it) {
            return *index;
        }
        entry.finding.id =
            twins.first().map_or(FindingId(self.index.last_id + 1), |twin| self.ledger.entries[*twin].finding.id);
        self.ledger.entries.push(entry);
        self.ledger.entries.len() - 1
    }

    /// Takes in the repository's indexed blockers whose code this change adds or removes again.
    pub fn carry(&mut self, mut indexed: Vec<Entry>, change: &Change) {
        let files = Files::new(&change.files);
        indexed.retain(|entry| is_here(entry, &files) && self.twins(&entry.finding.reported).is_empty());
        for entry in indexed {
            self.admit(entry, &files);
        }
    }

    /// Records a reviewed head and returns its round.
    pub fn count_round(&mut self, run: &Run, digest: &Digest) -> u32 {
        let number = self.ledger.rounds.last().map_or(1, |last| last.number + u32::from(last.digest != *digest));
        let (head, base_branch, merge_base) = (run.head.clone(), run.base_branch.clone(), run.base.clone());
        let round = Round { number, head, base_branch, merge_base, digest: digest.clone() };
        if self.ledger.rounds.last() != Some(&round) {
            self.ledger.rounds.push(round);
        }
        number
    }
}

fn is_here(entry: &Entry, files: &Files) -> bool {
    let (Some(anchor), reported) = (&entry.anchor, &entry.finding.reported) else { return false };
    // Whoever next edits a caller did not break it. Such a finding travels with the answer that raised it.
    if entry.finding.evidence.is_looked_up() {
        return false;
    }
    let is_quoted = files.locate(reported).is_some_and(|(_, found)| {
        squash(&reported.quote).len() >= TELLING && found.on_changed_line && (found.side == Side::Old) == anchor.removed
    });
    let is_trodden = |trail: &Trail| files.named(&trail.path).any(|file| is_in(trail, file));
    is_quoted || entry.trails.iter().any(is_trodden)
}
