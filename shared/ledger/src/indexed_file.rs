//! A changed file with look-up tables, so that each of its findings does not read it all again.

use std::collections::HashSet;
use std::sync::OnceLock;

use gavel_change::{FileChange, Line, LineKind, Locator, Side, squash};
use gavel_ids::Digest;

use crate::fingerprint::line_hash;

/// A shorter text could turn up anywhere.
pub(crate) const TELLING: usize = 12;

#[derive(derive_more::Deref)]
pub struct IndexedFile<'a> {
    #[deref]
    locator: Locator<'a>,
    index: OnceLock<Index>,
    digest: OnceLock<Digest>,
}

pub(crate) struct Index {
    /// The first and last line of the old file that each hunk spans.
    pub old_spans: Vec<(u32, u32)>,
    /// Hashes of the old lines in the hunks.
    pub old_lines: HashSet<u64>,
    /// Whether each changed line is removed, and its hash.
    pub edits: HashSet<(bool, u64)>,
    pub telling_old_rows: Vec<usize>,
    /// The changed rows that are long enough to be known again or, if there are none, all changed rows.
    pub best_edits: Vec<usize>,
}

impl<'a> IndexedFile<'a> {
    pub(crate) fn new(file: &'a FileChange) -> Self {
        Self { locator: Locator::new(file), index: OnceLock::new(), digest: OnceLock::new() }
    }

    pub(crate) fn digest(&self) -> &Digest {
        self.digest.get_or_init(|| self.file.digest())
    }

    pub(crate) fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let rows = &self.rows().all;
            let mut old_spans: Vec<_> = self.file.hunks().iter().map(|hunk| (hunk.old_start, hunk.old_start)).collect();
            let (mut old_lines, mut edits) = (HashSet::new(), HashSet::new());
            for row in rows {
                let hash = line_hash(&row.line.text);
                if row.line.is_on(Side::Old) {
                    old_spans[row.hunk].1 = row.old;
                    old_lines.insert(hash);
                }
                if row.line.is_changed() {
                    edits.insert((row.line.kind == LineKind::Removed, hash));
                }
            }
            let select =
                |wanted: fn(&Line) -> bool| (0..rows.len()).filter(|at| wanted(rows[*at].line)).collect::<Vec<_>>();
            let telling_edits = select(|line| line.is_changed() && is_telling(line));
            Index {
                old_spans,
                old_lines,
                edits,
                telling_old_rows: select(|line| line.is_on(Side::Old) && is_telling(line)),
                best_edits: if telling_edits.is_empty() { select(Line::is_changed) } else { telling_edits },
            }
        })
    }
}

fn is_telling(line: &Line) -> bool {
    squash(&line.text).len() >= TELLING
}
