//! Hunks as digests, by which a finding is known in any file, branch or pull request.
//!
//! They are the hunks that the change would have without its edits of mere white space, so adding a space neither
//! alters a hunk nor joins two.

use std::collections::HashMap;

use gavel_change::{FileChange, Hunk, LineKind, Side};
use gavel_ids::Digest;
use serde::{Deserialize, Serialize};

use crate::text::{Spacing, short_digest};

/// As in git's own diffs.
const CONTEXT: u32 = 3;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HunkPrint {
    pub path: String,
    /// A digest of the hunk's lines, context included. Its path and its line numbers are left out.
    pub digest: Digest,
    before: Stretch,
    after: Stretch,
}

/// One side of a hunk, in a form that can be looked for in a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Stretch {
    lines: usize,
    first: Digest,
    all: Digest,
}

/// A hunk and where it is in one version of a change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HunkSpan {
    pub print: HunkPrint,
    /// How many identical hunks come before it in its file.
    pub copy: u32,
    /// Its first and last line in the old file, and in the new one.
    old: (u32, u32),
    new: (u32, u32),
}

/// A line that is not blank. On a side that lacks it, its number is that of the next line.
#[derive(Clone)]
pub(crate) struct Row {
    pub kind: LineKind,
    pub text: String,
    pub old: u32,
    new: u32,
}

/// The hunk's lines as `read` has them, without the blank ones. A line that then equals its replacement is unchanged.
pub(crate) fn rows(hunk: &Hunk, read: impl Fn(&str) -> String) -> Vec<Row> {
    let all = hunk.numbered().map(|(old, new, line)| Row { kind: line.kind, text: read(&line.text), old, new });
    let (all, mut rows): (Vec<Row>, _) = (all.filter(|row| !row.text.is_empty()).collect(), Vec::new());
    for run in all.chunk_by(|a, b| (a.kind == LineKind::Context) == (b.kind == LineKind::Context)) {
        let side = |lacks| Vec::from_iter(run.iter().filter(|row| row.kind != lacks));
        let (old, new) = (side(LineKind::Added), side(LineKind::Removed));
        let start = old.iter().zip(&new).take_while(|(a, b)| a.text == b.text).count();
        let end =
            old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a.text == b.text).count();
        let (old_end, new_end) = (old.len() - end, new.len() - end);
        let unchanged = |(old, new): (&&Row, &&Row)| Row { kind: LineKind::Context, new: new.new, ..(*old).clone() };
        // An added line goes where the old file's next line is.
        let next_old = old.get(old_end).map(|row| row.old);
        rows.extend(old.iter().zip(&new).take(start).map(unchanged));
        rows.extend(old[start..old_end].iter().copied().cloned());
        rows.extend(new[start..new_end].iter().map(|row| Row { old: next_old.unwrap_or(row.old), ..(*row).clone() }));
        rows.extend(old[old_end..].iter().zip(&new[new_end..]).map(unchanged));
    }
    rows
}

/// Each group of edits that lie close together, with its context.
fn groups(rows: &[Row]) -> Vec<&[Row]> {
    let after = |row: &Row| row.old.saturating_add((row.kind == LineKind::Removed).into());
    let edits: Vec<usize> = (0..rows.len()).filter(|at| rows[*at].kind != LineKind::Context).collect();
    let groups = edits.chunk_by(|a, b| rows[*b].old.saturating_sub(after(&rows[*a])) <= 2 * CONTEXT).map(|edits| {
        let (first, last) = (edits[0], edits[edits.len() - 1]);
        let above = rows[..first].iter().rev().take_while(|row| rows[first].old.saturating_sub(row.old) <= CONTEXT);
        let below = rows[last + 1..].iter().take_while(|row| row.old.saturating_sub(after(&rows[last])) < CONTEXT);
        &rows[first - above.count()..=last + below.count()]
    });
    groups.collect()
}

impl HunkSpan {
    /// A file with no hunks, such as one that is only renamed, counts as one hunk.
    pub fn all_in(file: &FileChange) -> Vec<Self> {
        let (spacing, mut copies, mut spans) = (Spacing::of(&file.path), HashMap::new(), Vec::new());
        for hunk in file.hunks() {
            for rows in groups(&rows(hunk, |line| spacing.significant(line))) {
                let (print, first, last) = (HunkPrint::of(&file.path, rows), &rows[0], &rows[rows.len() - 1]);
                let copy = *copies.entry(print.digest.clone()).and_modify(|copies| *copies += 1).or_insert(0);
                spans.push(Self { print, copy, old: (first.old, last.old), new: (first.new, last.new) });
            }
        }
        if spans.is_empty() {
            let (before, after) = Default::default();
            let print = HunkPrint { path: file.path.clone(), digest: short_digest(&file.digest()), before, after };
            spans.push(Self { print, copy: 0, old: (1, 1), new: (1, 1) });
        }
        spans
    }

    pub fn lines(&self, side: Side) -> (u32, u32) {
        if side == Side::Old { self.old } else { self.new }
    }

    /// How many lines lie from the hunk to `line`. Zero for a line within it.
    pub fn distance(&self, side: Side, line: u32) -> u32 {
        let (first, last) = self.lines(side);
        first.saturating_sub(line).max(line.saturating_sub(last))
    }
}

impl HunkPrint {
    fn of(path: &str, rows: &[Row]) -> Self {
        let side = |lacks| Stretch::of(&Vec::from_iter(rows.iter().filter(|it| it.kind != lacks).map(|it| &*it.text)));
        let digest = short_digest(&Vec::from_iter(rows.iter().map(|row| (row.kind, &row.text))));
        Self { path: path.into(), digest, before: side(LineKind::Added), after: side(LineKind::Removed) }
    }

    /// Whether a file with this text has had the hunk applied. A file that is not there has no text.
    pub fn is_applied_in(&self, text: &str) -> bool {
        let spacing = Spacing::of(&self.path);
        let lines: Vec<_> = text.lines().map(|line| spacing.significant(line)).filter(|it| !it.is_empty()).collect();
        let lines: Vec<_> = lines.iter().map(String::as_str).collect();
        // A removal at the edge of a file leaves only context, which the old file had too. So unless the hunk grows the
        // file, its old side must also be gone.
        self.after.is_in(&lines) && (self.after.lines > self.before.lines || !self.before.is_in(&lines))
    }
}

impl Stretch {
    fn of(lines: &[&str]) -> Self {
        Self { lines: lines.len(), first: short_digest(&lines.first()), all: short_digest(&lines) }
    }

    fn is_in(&self, lines: &[&str]) -> bool {
        let is_it = |window: &[&str]| short_digest(&window.first()) == self.first && short_digest(&window) == self.all;
        self.lines == 0 || lines.windows(self.lines).any(is_it)
    }
}
