//! A change's lines as hashes. It shows what has changed since a round, and can outlive that round's source.
//!
//! White space is no change, except where it has meaning. Nor is a line that has only gone to another file.

use std::collections::BTreeMap;

use gavel_change::{Change, FileChange, LineKind, squash};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// In these, indentation has meaning.
const INDENTED: [&str; 6] = [".py", ".pyi", ".yaml", ".yml", ".mk", "Makefile"];
/// In these, every break between words has. Elsewhere only the spaces within quotes do.
const WORDED: [&str; 11] =
    [".sh", ".bash", ".md", ".rst", ".adoc", ".txt", ".yaml", ".yml", ".mk", "Makefile", "Dockerfile"];

/// For each path, its marks in sorted order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint(BTreeMap<String, Vec<Mark>>);

/// A line's hash; 1 if it is added, -1 if removed, 0 if only shown; a hash of its meaningful white space; and its
/// row in the file's hunks, counted from 1, or 0 if it is in their surroundings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Mark(u64, i8, u16, u32);

impl Fingerprint {
    pub fn of(change: &Change) -> Self {
        let mut files: BTreeMap<String, Vec<Mark>> = BTreeMap::new();
        for file in &change.files {
            files.entry(file.path.clone()).or_default().extend(marks(file));
        }
        files.values_mut().for_each(|marks| marks.sort_unstable());
        Self(files)
    }

    pub fn has(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    /// Whether the line was there to be read.
    pub fn shows(&self, path: &str, line: &str) -> bool {
        !self.copies(path, line).is_empty()
    }

    /// How many more copies of the line the change leaves in the file than it found.
    pub fn net(&self, path: &str, line: &str) -> i64 {
        net(self.copies(path, line))
    }

    /// The same, over all files.
    pub fn total(&self, line: &str) -> i64 {
        let hash = line_hash(line);
        self.0.values().map(|marks| net(with_hash(marks, hash))).sum()
    }

    /// Whether the file is edited in just the same way in both.
    pub fn same_edits(&self, other: &Self, path: &str) -> bool {
        let edits = |of: &Self| {
            let mut edits: Vec<Mark> = of.file(path).iter().filter(|mark| mark.3 > 0).copied().collect();
            edits.sort_unstable_by_key(|mark| mark.3);
            edits.into_iter().map(|Mark(hash, sign, spacing, _)| (hash, sign, spacing)).collect::<Vec<_>>()
        };
        edits(self) == edits(other)
    }

    /// Whether the line has been added, removed or moved within its file between `earlier` and this.
    pub fn differs_from(&self, earlier: &Self, path: &str, line: &str) -> bool {
        if self.net(path, line) != earlier.net(path, line) {
            return self.total(line) != earlier.total(line);
        }
        let spacings = |of: &Self| {
            let mut nets: BTreeMap<u16, i64> = BTreeMap::new();
            of.copies(path, line).iter().for_each(|mark| *nets.entry(mark.2).or_default() += i64::from(mark.1));
            nets.retain(|_, net| *net != 0);
            nets
        };
        spacings(self) != spacings(earlier)
            || self.displaces(path, line) != earlier.displaces(path, line)
            || self.reorders(earlier, path, line)
    }

    /// Whether the line is taken from one place in the old file and put in another.
    fn displaces(&self, path: &str, line: &str) -> bool {
        let row = |sign| self.copies(path, line).iter().find(|mark| mark.1 == sign).map(|mark| mark.3);
        let Some((from, to)) = row(-1).zip(row(1)) else { return false };
        self.file(path).iter().any(|mark| mark.1 == 0 && (from.min(to)..from.max(to)).contains(&mark.3))
    }

    /// Whether the line has passed another that both versions have once. A new neighbour is no move.
    fn reorders(&self, earlier: &Self, path: &str, line: &str) -> bool {
        let (now, then) = (self.file(path), earlier.file(path));
        let (mut rows_now, mut rows_then) = (kept_rows(self.copies(path, line)), kept_rows(earlier.copies(path, line)));
        if rows_now.len() != rows_then.len() {
            return false;
        }
        rows_now.sort_unstable();
        rows_then.sort_unstable();
        let hash = line_hash(line);
        now.chunk_by(|a, b| a.0 == b.0).filter(|other| other[0].0 != hash).any(|other| {
            let ([is], [was]) = (&kept_rows(other)[..], &kept_rows(with_hash(then, other[0].0))[..]) else {
                return false;
            };
            rows_now.iter().zip(&rows_then).any(|(row, old_row)| (row < is) != (old_row < was))
        })
    }

    fn file(&self, path: &str) -> &[Mark] {
        self.0.get(path).map_or(&[], Vec::as_slice)
    }

    fn copies(&self, path: &str, line: &str) -> &[Mark] {
        with_hash(self.file(path), line_hash(line))
    }
}

fn with_hash(marks: &[Mark], hash: u64) -> &[Mark] {
    &marks[marks.partition_point(|mark| mark.0 < hash)..marks.partition_point(|mark| mark.0 <= hash)]
}

fn net(marks: &[Mark]) -> i64 {
    marks.iter().map(|mark| i64::from(mark.1)).sum()
}

/// The rows of those that are on the new side of a hunk.
fn kept_rows(marks: &[Mark]) -> Vec<u32> {
    marks.iter().filter(|mark| mark.1 >= 0 && mark.3 > 0).map(|mark| mark.3).collect()
}

fn marks(file: &FileChange) -> Vec<Mark> {
    let lines = file.hunks().iter().flat_map(|hunk| &hunk.lines).filter(|line| !line.text.trim().is_empty());
    let in_hunks = (1..).zip(lines).map(|(row, line)| match line.kind {
        LineKind::Added => Mark(line_hash(&line.text), 1, spacing(&file.path, &line.text), row),
        LineKind::Removed => Mark(line_hash(&line.text), -1, spacing(&file.path, &line.text), row),
        LineKind::Context => Mark(line_hash(&line.text), 0, 0, row),
    });
    let around = file.surroundings.iter().flat_map(|hunk| &hunk.lines).filter(|line| !line.is_changed());
    in_hunks.chain(around.map(|line| Mark(line_hash(&line.text), 0, 0, 0))).collect()
}

fn spacing(path: &str, line: &str) -> u16 {
    let is = |endings: &[&str]| endings.iter().any(|ending| path.ends_with(ending));
    let mut kept = vec![if is(&INDENTED) { &line[..line.len() - line.trim_start().len()] } else { "" }];
    if is(&WORDED) {
        kept.extend(line.split_whitespace());
    }
    for quote in ['"', '\'', '`'].into_iter().filter(|quote| line.matches(*quote).count().is_multiple_of(2)) {
        kept.extend(line.split(quote).skip(1).step_by(2));
    }
    hash(&kept.join("\n")) as u16
}

pub(crate) fn line_hash(line: &str) -> u64 {
    hash(&squash(line))
}

fn hash(text: &str) -> u64 {
    Sha256::digest(text).iter().take(6).fold(0, |hash, byte| hash << 8 | u64::from(*byte))
}
