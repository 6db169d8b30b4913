//! What has become of earlier findings in a new change. A finding stays open unless it is shown to be fixed:
//! a quote that has merely gone, been renamed or been moved clears nothing.

use std::collections::HashMap;

use gavel_change::{Change, Content, FileChange, Hunk, LineKind, Location, Side, squash};
use gavel_pipeline::{Failure, PayloadRef, Table, digest};
use gavel_verdict::{Fix, Reported};

use crate::{Anchor, Entry, Files, Fingerprint, FixClaim};

/// Sørensen-Dice likeness from which a line counts as a rewording of another.
const ALIKE: f64 = 0.6;
/// A waiver covers the quote and this many lines on either side.
const NEIGHBOURS: u32 = 3;

pub struct Survey<'a> {
    change: &'a Change,
    pub files: Files<'a>,
    pub now: Fingerprint,
    earlier: HashMap<[u8; 32], Fingerprint>,
}

pub struct Trace {
    pub fix: Option<Fix>,
    /// Where its code is now.
    pub path: String,
}

impl<'a> Survey<'a> {
    /// `rounds` are the fingerprints that will be asked about.
    pub async fn new(table: &Table, change: &'a Change, rounds: Vec<PayloadRef>) -> Result<Self, Failure> {
        let mut earlier = HashMap::new();
        for round in rounds {
            if let std::collections::hash_map::Entry::Vacant(slot) = earlier.entry(round.sha256) {
                slot.insert(table.load(&round).await?);
            }
        }
        Ok(Self { change, files: Files::new(&change.files), now: Fingerprint::of(change), earlier })
    }

    /// `claims` are what reviewers now say of this very finding.
    pub fn trace(&self, entry: &Entry, claims: &[&FixClaim]) -> Trace {
        let finding = &entry.finding;
        let origin = self.earlier.get(&entry.origin.sha256).unwrap_or(&self.now);
        let Some(path) = self.whereabouts(entry, origin) else {
            return Trace { fix: Some(Fix::Reverted), path: finding.reported.path.clone() };
        };
        // A confirmed fix stands until it is undone: its line is as it was, and the fault's quote is back.
        let kept = finding.fix.clone().filter(|fix| match fix {
            Fix::Confirmed { path, quote } => self.changed_since(origin, path, quote) || !self.is_back(entry, origin),
            Fix::Reverted => false,
        });
        let claimed = claims.iter().find_map(|claim| {
            let path = [&claim.path, &path].into_iter().find(|path| self.changed_since(origin, path, &claim.quote))?;
            Some(Fix::Confirmed { path: path.clone(), quote: claim.quote.clone() })
        });
        Trace { fix: kept.or(claimed), path }
    }

    /// Whether these lines were all there in that round, and none has been added or removed since.
    pub fn unchanged_since(&self, round: &PayloadRef, path: &str, lines: &[String]) -> bool {
        self.earlier.get(&round.sha256).is_some_and(|then| {
            let mut lines = lines.iter().filter(|line| !line.trim().is_empty());
            lines.all(|line| then.shows(path, line) && then.net(path, line) == self.now.net(path, line))
        })
    }

    /// Every name that the file at `path` has in this change.
    pub fn names(&self, path: &str) -> Vec<String> {
        self.files.named(path).iter().flat_map(|file| file.names()).chain([path]).map(str::to_owned).collect()
    }

    pub fn anchor(&self, reported: &Reported) -> Option<Anchor> {
        let (file, found) = self.files.locate(reported)?;
        let holds_it = |hunk: &&Hunk| numbers(hunk, found.side).any(|(number, _)| number == found.line);
        let hunk = file.hunks().iter().find(holds_it).map(old_span);
        Some(Anchor { lines: found.lines, removed: found.side == Side::Old, hunk })
    }

    /// A digest of the code that a finding is about: the lines around its quote, else its file, else the change.
    pub fn code(&self, reported: &Reported) -> String {
        match (self.files.locate(reported), self.files.named(&reported.path).first()) {
            (Some((file, found)), _) if !file.hunks().is_empty() => digest(&neighbourhood(file, &found)),
            (_, Some(file)) => file.digest(),
            (_, None) => self.change.digest(),
        }
    }

    /// `None` when the finding's hunk was reverted.
    fn whereabouts(&self, entry: &Entry, origin: &Fingerprint) -> Option<String> {
        let reported = &entry.finding.reported;
        let here = self.files.named(&reported.path);
        let Some(anchor) = &entry.anchor else {
            return (!here.is_empty() || !origin.has(&reported.path)).then(|| reported.path.clone());
        };
        let touches = |file: &&&FileChange| match (&file.content, anchor.hunk) {
            (Content::Text(hunks), Some((first, last))) => {
                hunks.iter().map(old_span).any(|(start, end)| start <= last && first <= end)
            }
            _ => true,
        };
        // Once it was reverted, new work in the same place is not the old fault.
        let touched = here.iter().find(touches).filter(|_| entry.finding.fix != Some(Fix::Reverted));
        // A removed line that is back in the file is not where the fault was.
        let quoted = self.files.locate(reported).filter(|(_, found)| (found.side == Side::Old) == anchor.removed);
        let file = quoted.map(|(file, _)| file).or(touched.copied()).or_else(|| self.reworded(entry, origin, ALIKE));
        file.map(|file| file.path.clone())
    }

    /// A file that has the finding's lines, or lines this much like them, where it had none before.
    fn reworded(&self, entry: &Entry, origin: &Fingerprint, likeness: f64) -> Option<&'a FileChange> {
        let anchor = entry.anchor.as_ref()?;
        let kind = if anchor.removed { LineKind::Removed } else { LineKind::Added };
        let wanted: Vec<String> = anchor.lines.iter().map(|line| squash(line)).filter(|line| line.len() > 3).collect();
        self.change.files.iter().find(|file| {
            let lines = file.hunks().iter().flat_map(|hunk| &hunk.lines).filter(|line| line.kind == kind);
            lines
                .filter(|line| origin.net(&file.path, &line.text) != self.now.net(&file.path, &line.text))
                .any(|line| wanted.iter().any(|old| strsim::sorensen_dice(old, &line.text) >= likeness))
        })
    }

    fn is_back(&self, entry: &Entry, origin: &Fingerprint) -> bool {
        self.files.locate(&entry.finding.reported).is_some() || self.reworded(entry, origin, 1.0).is_some()
    }

    /// Whether the quote is of a line that was added or removed since `origin`.
    fn changed_since(&self, origin: &Fingerprint, path: &str, quote: &str) -> bool {
        let found = self.files.named(path).iter().filter_map(|file| file.locate(quote, None));
        let lines: Vec<String> = match found.flat_map(|found| found.lines).collect::<Vec<_>>() {
            // A line that the change no longer adds is in neither side of it, so only whole lines can be matched.
            gone if gone.is_empty() && quote.lines().all(|line| line.trim().is_empty() || origin.shows(path, line)) => {
                quote.lines().map(str::to_owned).collect()
            }
            lines => lines,
        };
        lines.iter().any(|line| self.now.differs_from(origin, path, line))
    }
}

fn numbers(hunk: &Hunk, side: Side) -> impl Iterator<Item = (u32, &str)> {
    let lines = hunk.numbered().filter(move |(_, _, line)| line.is_on(side));
    lines.map(move |(old, new, line)| (if side == Side::Old { old } else { new }, line.text.as_str()))
}

fn old_span(hunk: &Hunk) -> (u32, u32) {
    (hunk.old_start, numbers(hunk, Side::Old).last().map_or(hunk.old_start, |(number, _)| number))
}

/// Both sides of the lines near a quote, so that an edit to either shows.
fn neighbourhood<'a>(file: &'a FileChange, found: &Location) -> Vec<(LineKind, &'a str)> {
    let reach = NEIGHBOURS.saturating_add(found.lines.len().saturating_sub(1) as u32);
    let hunks = if found.commentable { file.hunks() } else { file.shown() };
    let near = hunks
        .iter()
        .flat_map(Hunk::numbered)
        .filter(|(old, new, _)| found.line.abs_diff(if found.side == Side::Old { *old } else { *new }) <= reach);
    near.map(|(_, _, line)| (line.kind, line.text.as_str())).collect()
}
