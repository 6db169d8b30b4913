//! A change's lines as hashes. It shows what has changed since a round, and can outlive that round's source.

use std::collections::BTreeMap;

use gavel_change::{Change, FileChange, LineKind, squash};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// In these, indentation is meaning. Elsewhere white space never counts as a change.
const INDENTED: [&str; 6] = [".py", ".pyi", ".yaml", ".yml", ".mk", "Makefile"];

/// For each path, its marks in sorted order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint(BTreeMap<String, Vec<Mark>>);

/// A line's hash; 1 if it is added, -1 if removed, 0 if only shown; its indentation; and the line above it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Mark(u64, i8, u16, u16);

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
        !self.marks(path, line).is_empty()
    }

    /// How many more copies of the line the change leaves in the file than it found.
    pub fn net(&self, path: &str, line: &str) -> i64 {
        self.marks(path, line).iter().map(|mark| i64::from(mark.1)).sum()
    }

    /// Whether the line has been added, removed or moved between `earlier` and this.
    pub fn differs_from(&self, earlier: &Self, path: &str, line: &str) -> bool {
        let edits = |of: &Self| {
            let mut edits: BTreeMap<(u16, u16), i64> = BTreeMap::new();
            for &Mark(_, sign, indent, above) in of.marks(path, line) {
                *edits.entry((indent, above)).or_default() += i64::from(sign);
            }
            edits.retain(|_, net| *net != 0);
            edits
        };
        edits(self) != edits(earlier)
    }

    fn marks(&self, path: &str, line: &str) -> &[Mark] {
        let (marks, hash) = (self.0.get(path).map_or(&[][..], Vec::as_slice), hash(line));
        &marks[marks.partition_point(|mark| mark.0 < hash)..marks.partition_point(|mark| mark.0 <= hash)]
    }
}

fn marks(file: &FileChange) -> Vec<Mark> {
    let indented = INDENTED.iter().any(|ending| file.path.ends_with(ending));
    let mut marks = Vec::new();
    for hunk in file.hunks() {
        let (mut above_old, mut above_new) = (0, 0);
        for line in hunk.lines.iter().filter(|line| !line.text.trim().is_empty()) {
            let hash = hash(&line.text);
            let indent = if indented { (line.text.len() - line.text.trim_start().len()) as u16 } else { 0 };
            match line.kind {
                LineKind::Added => marks.push(Mark(hash, 1, indent, std::mem::replace(&mut above_new, hash as u16))),
                LineKind::Removed => marks.push(Mark(hash, -1, indent, std::mem::replace(&mut above_old, hash as u16))),
                LineKind::Context => (above_old, above_new) = (hash as u16, hash as u16),
            }
        }
    }
    let context = file.shown().iter().flat_map(|hunk| &hunk.lines).filter(|line| !line.is_changed());
    marks.extend(context.map(|line| Mark(hash(&line.text), 0, 0, 0)));
    marks
}

fn hash(line: &str) -> u64 {
    Sha256::digest(squash(line)).iter().take(6).fold(0, |hash, byte| hash << 8 | u64::from(*byte))
}
