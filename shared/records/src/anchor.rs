//! Ties a finding to its code: where it was raised, how to know that code again, and when it has changed.

use gavel_change::{FileChange, Hunk, Line, LineKind, Location, Side, squash};
use serde::{Deserialize, Serialize};

use crate::fingerprint::line_hash;

/// A shorter text could turn up anywhere.
pub(crate) const TELLING: usize = 12;
const LANDMARKS: usize = 12;
/// A waiver covers the quote and this many lines on either side.
const NEIGHBOURS: u32 = 3;

/// The code that a finding was raised on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Anchor {
    pub lines: Vec<String>,
    pub removed: bool,
    /// The first and last line of the old file that its hunk spans.
    hunk: Option<(u32, u32)>,
    /// Hashes of the nearest old lines in that hunk. They still find it after a rebase has shifted the numbers.
    landmarks: Vec<u64>,
}

/// An edit by which a finding is known in another pull request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trail {
    pub path: String,
    pub line: String,
    pub removed: bool,
}

impl Anchor {
    pub(crate) fn new(file: &FileChange, found: Location) -> Self {
        let holds_it = |hunk: &&Hunk| hunk.numbered().any(|row| row.2.is_on(found.side) && distance(&found, &row) == 0);
        let hunk = file.hunks().iter().find(holds_it);
        let mut old: Vec<_> = hunk.into_iter().flat_map(Hunk::numbered).filter(|row| row.2.is_on(Side::Old)).collect();
        old.sort_by_key(|row| distance(&found, row));
        let telling = old.iter().filter(|row| is_telling(row.2)).take(LANDMARKS);
        Self {
            landmarks: telling.map(|row| line_hash(&row.2.text)).collect(),
            hunk: hunk.map(old_span),
            removed: found.side == Side::Old,
            lines: found.lines,
        }
    }

    /// Whether these hunks still edit the place.
    pub(crate) fn is_touched_by(&self, hunks: &[Hunk]) -> bool {
        let Some((first, last)) = self.hunk else { return true };
        let is_landmark = |line: &Line| line.is_on(Side::Old) && self.landmarks.contains(&line_hash(&line.text));
        hunks.iter().any(|hunk| {
            let (start, end) = old_span(hunk);
            (start <= last && first <= end) || hunk.lines.iter().any(is_landmark)
        })
    }

    pub(crate) fn kind(&self) -> LineKind {
        if self.removed { LineKind::Removed } else { LineKind::Added }
    }
}

impl Trail {
    pub(crate) fn new(file: &FileChange, line: &Line) -> Self {
        Self { path: file.path.clone(), line: squash(&line.text), removed: line.kind == LineKind::Removed }
    }

    /// For a quote that can't stand for the change itself: it is of an unchanged line, or is too short.
    pub(crate) fn nearest(file: &FileChange, found: &Location) -> Option<Self> {
        let edits = file.hunks().iter().flat_map(Hunk::numbered).filter(|row| row.2.is_changed());
        edits.min_by_key(|row| (!is_telling(row.2), distance(found, row))).map(|row| Self::new(file, row.2))
    }

    pub(crate) fn is_in(&self, file: &FileChange) -> bool {
        let kind = if self.removed { LineKind::Removed } else { LineKind::Added };
        let mut lines = file.hunks().iter().flat_map(|hunk| &hunk.lines);
        !self.line.is_empty() && lines.any(|line| line.kind == kind && squash(&line.text) == self.line)
    }
}

/// Both sides of the lines near a quote, so that an edit to either shows.
pub(crate) fn neighbourhood<'a>(file: &'a FileChange, found: &Location) -> Vec<(LineKind, &'a str)> {
    let reach = NEIGHBOURS.saturating_add(found.lines.len().saturating_sub(1) as u32);
    let near = file.hunks().iter().flat_map(Hunk::numbered).filter(|row| distance(found, row) <= reach);
    near.map(|(_, _, line)| (line.kind, line.text.as_str())).collect()
}

fn is_telling(line: &Line) -> bool {
    squash(&line.text).len() >= TELLING
}

fn distance(found: &Location, (old, new, _): &(u32, u32, &Line)) -> u32 {
    found.line.abs_diff(if found.side == Side::Old { *old } else { *new })
}

fn old_span(hunk: &Hunk) -> (u32, u32) {
    let last = hunk.numbered().filter(|row| row.2.is_on(Side::Old)).last();
    (hunk.old_start, last.map_or(hunk.old_start, |(old, _, _)| old))
}
