//! The difference between two commits, as GitHub shows it: renames found, three lines of context.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use similar::{Algorithm, DiffTag, capture_diff_slices, group_diff_ops};

use super::git::{Entry, Git, SUBMODULE};

/// Past this many pairs of a removed and an added file, only exact renames are found.
const RENAME_PAIRS: usize = 400;

#[derive(Default)]
pub(super) struct FileDiff {
    pub path: String,
    pub previous_path: Option<String>,
    pub status: &'static str,
    pub sha: String,
    pub additions: usize,
    pub deletions: usize,
    /// Empty for a binary file, and when only the name or mode changed.
    pub patch: String,
    /// The old and new lines of each hunk, counted from zero.
    pub hunks: Vec<(Range<usize>, Range<usize>)>,
}

impl Git {
    /// From where the two parted to `head`, in path order.
    pub fn diff(&self, base: &str, head: &str) -> Arc<[FileDiff]> {
        let Some(base) = self.merge_base(base, head) else { return Arc::default() };
        let mut diffs = self.diffs.borrow_mut();
        diffs.entry((base.sha.clone(), head.into())).or_insert_with(|| self.differences(&base.sha, head).into()).clone()
    }

    fn differences(&self, base: &str, head: &str) -> Vec<FileDiff> {
        let (old, new) = (&self.commits[base].files, &self.commits[head].files);
        let mut removed: BTreeMap<_, _> = old.iter().filter(|(path, _)| !new.contains_key(*path)).collect();
        let added = new.keys().filter(|path| !old.contains_key(*path)).count();
        let few = removed.len() * added <= RENAME_PAIRS;
        let mut diffs = Vec::new();
        for (path, entry) in new.iter().filter(|(path, entry)| old.get(*path) != Some(entry)) {
            if let Some(before) = old.get(path) {
                let status = if before.mode[..2] == entry.mode[..2] { "modified" } else { "changed" };
                diffs.push(self.file_diff(path, status, Some(before), Some(entry)));
                continue;
            }
            let exact = removed.iter().find(|(_, before)| before.sha == entry.sha);
            let source = exact.or_else(|| removed.iter().find(|(_, before)| few && self.alike(before, entry)));
            diffs.push(match source.map(|(from, before)| (*from, *before)) {
                Some((from, before)) => {
                    removed.remove(from);
                    let diff = self.file_diff(path, "renamed", Some(before), Some(entry));
                    FileDiff { previous_path: Some(from.clone()), ..diff }
                }
                None => self.file_diff(path, "added", None, Some(entry)),
            });
        }
        diffs.extend(removed.into_iter().map(|(path, before)| self.file_diff(path, "removed", Some(before), None)));
        diffs.sort_by(|one, other| one.path.cmp(&other.path));
        diffs
    }

    /// Whether more than half of the lines are shared.
    fn alike(&self, old: &Entry, new: &Entry) -> bool {
        let (Some(old), Some(new)) = (self.text(Some(old)), self.text(Some(new))) else { return false };
        let (old, new): (BTreeSet<_>, BTreeSet<_>) = (old.lines().collect(), new.lines().collect());
        old.intersection(&new).count() * 2 > old.len().max(new.len())
    }

    /// `None` for what git takes to be binary.
    fn text(&self, entry: Option<&Entry>) -> Option<Cow<'_, str>> {
        match entry {
            None => Some("".into()),
            Some(Entry { mode, sha }) if mode == SUBMODULE => Some(format!("Subproject commit {sha}\n").into()),
            Some(Entry { sha, .. }) => {
                let bytes = &self.blobs[sha];
                (!bytes[..bytes.len().min(8000)].contains(&0)).then(|| String::from_utf8_lossy(bytes))
            }
        }
    }

    fn file_diff(&self, path: &str, status: &'static str, old: Option<&Entry>, new: Option<&Entry>) -> FileDiff {
        let sha = new.or(old).map(|entry| entry.sha.clone()).unwrap_or_default();
        let mut diff = FileDiff { path: path.into(), status, sha, ..FileDiff::default() };
        if let (Some(old), Some(new)) = (self.text(old), self.text(new)) {
            diff.add_hunks(&old, &new);
        }
        diff
    }
}

impl FileDiff {
    fn add_hunks(&mut self, old: &str, new: &str) {
        let (old, new): (Vec<_>, Vec<_>) = (old.split_inclusive('\n').collect(), new.split_inclusive('\n').collect());
        for group in group_diff_ops(capture_diff_slices(Algorithm::Myers, &old, &new), 3) {
            let (mut lines, mut old_length, mut new_length) = (String::new(), 0, 0);
            for (tag, from, to) in group.iter().map(|operation| operation.as_tag_tuple()) {
                (old_length, new_length) = (old_length + from.len(), new_length + to.len());
                if tag == DiffTag::Equal {
                    mark(&mut lines, ' ', &old[from]);
                } else {
                    (self.deletions, self.additions) = (self.deletions + from.len(), self.additions + to.len());
                    mark(&mut lines, '-', &old[from]);
                    mark(&mut lines, '+', &new[to]);
                }
            }
            // Between hunks nothing changes, so the new start follows from the old one and the earlier hunks.
            let old_start = group[0].old_range().start;
            let new_start = self.hunks.last().map_or(old_start, |(from, to)| to.end + old_start - from.end);
            let (from, to) = (old_start..old_start + old_length, new_start..new_start + new_length);
            self.patch += &format!("@@ -{} +{} @@\n{lines}", span(&from), span(&to));
            self.hunks.push((from, to));
        }
        // GitHub leaves off the last line break.
        self.patch.pop();
    }
}

fn mark(patch: &mut String, sign: char, lines: &[&str]) {
    for line in lines {
        patch.push(sign);
        patch.push_str(line);
        if !line.ends_with('\n') {
            patch.push_str("\n\\ No newline at end of file\n");
        }
    }
}

fn span(lines: &Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => format!("{}", lines.start + 1),
        length => format!("{},{length}", lines.start + 1),
    }
}
