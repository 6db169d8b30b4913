//! A version of a change, file by file, as digests. It shows what differs between two, and outlives their source.

use std::collections::{BTreeMap, BTreeSet};

use gavel_change::{Content, FileChange, FileStatus, Hunk, LineKind, is_prose, without_comment};
use gavel_ids::{CommitSha, Digest};
use serde::{Deserialize, Serialize};

use crate::HunkSpan;
use crate::hunk::rows;
use crate::text::{Spacing, short_digest};

/// Identifies a version: these edits, from this merge base.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct VersionId {
    /// The change's digest.
    pub edits: Digest,
    /// Empty for a diff.
    pub base: CommitSha,
}

/// Each changed file, under each of its names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version(BTreeMap<String, FileVersion>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct FileVersion {
    /// A digest of the file's edits. A clean rebase keeps it.
    edits: Digest,
    /// A digest of the file's edits apart from comments and prose. `None` if it has no others.
    code: Option<Digest>,
    /// The id of the file's new content. `None` after a rename or a change of mode, which the id would not show.
    blob: Option<String>,
}

impl Version {
    pub fn of<'a>(files: impl IntoIterator<Item = &'a FileChange>) -> Self {
        // A series of patches can edit a file several times.
        let mut by_name: BTreeMap<&str, Vec<&FileChange>> = BTreeMap::new();
        for file in files {
            file.names().for_each(|name| by_name.entry(name).or_default().push(file));
        }
        Self(by_name.into_iter().map(|(name, files)| (name.to_owned(), FileVersion::of(&files))).collect())
    }

    #[must_use]
    pub fn within(&self, only: Option<&BTreeSet<String>>) -> Self {
        Self(self.0.clone().into_iter().filter(|(path, _)| only.is_none_or(|only| only.contains(path))).collect())
    }

    /// `None` for a file that the change leaves alone.
    pub fn edits(&self, path: &str) -> Option<&Digest> {
        self.0.get(path).map(|file| &file.edits)
    }

    pub(crate) fn code(&self, path: &str) -> Option<&Digest> {
        self.0.get(path)?.code.as_ref()
    }

    pub(crate) fn blob(&self, path: &str) -> Option<&String> {
        self.0.get(path)?.blob.as_ref()
    }

    /// The files that the two don't edit alike, in order.
    pub fn differing_paths(&self, other: &Self) -> Vec<String> {
        let paths = self.0.keys().chain(other.0.keys().filter(|path| !self.0.contains_key(*path)));
        paths.filter(|path| self.edits(path) != other.edits(path)).cloned().collect()
    }
}

impl FileVersion {
    fn of(files: &[&FileChange]) -> Self {
        let hunks = |file| Vec::from_iter(HunkSpan::all_in(file).into_iter().map(|span| span.print.digest));
        let edits = short_digest(&Vec::from_iter(files.iter().map(|file| (other_edits(file), hunks(file)))));
        let code: Vec<_> = files.iter().filter_map(|file| code(file)).collect();
        let is_plain = |file: &&&FileChange| file.old_path.is_none() && !changes_mode(file);
        let blob = files.last().filter(is_plain).and_then(|file| file.blob.clone());
        Self { edits, code: (!code.is_empty()).then(|| short_digest(&code)), blob }
    }
}

fn changes_mode(file: &FileChange) -> bool {
    file.old_mode.zip(file.new_mode).map_or(file.is_executable(), |(old, new)| old != new)
}

/// What the change does to a file besides editing its lines, if anything.
fn other_edits(file: &FileChange) -> Option<Digest> {
    let blob = file.blob.as_ref().filter(|_| !matches!(file.content, Content::Text(_)));
    let mode = file.new_mode.filter(|_| changes_mode(file));
    let is_any = file.status != FileStatus::Modified || blob.is_some() || mode.is_some();
    is_any.then(|| short_digest(&(file.status, &file.path, &file.old_path, mode, blob)))
}

fn code(file: &FileChange) -> Option<Digest> {
    if file.names().all(is_prose) && !file.is_executable() {
        return None;
    }
    let edits: Vec<_> = file.shown().iter().flat_map(|hunk| code_edits(&file.path, hunk)).collect();
    let other = other_edits(file);
    (other.is_some() || !edits.is_empty()).then(|| short_digest(&(other, edits)))
}

/// Removed lines of code, and the lines added in their place.
#[derive(Serialize)]
struct CodeEdit {
    /// The old number of the line of code above them.
    below: u32,
    removed: String,
    added: String,
}

/// The hunk's edits of code. Adding, removing or rewording a comment alters none of them.
fn code_edits(path: &str, hunk: &Hunk) -> Vec<CodeEdit> {
    let spacing = Spacing::of(path);
    let rows = rows(hunk, |line| spacing.significant(without_comment(path, line)));
    let joint = if spacing.keeps_line_breaks() { "\n" } else { "" };
    let (mut edits, mut below) = (Vec::new(), 0);
    for run in rows.chunk_by(|a, b| (a.kind == LineKind::Context) == (b.kind == LineKind::Context)) {
        let text = |kind| Vec::from_iter(run.iter().filter(|row| row.kind == kind).map(|row| &*row.text)).join(joint);
        let (removed, added) = (text(LineKind::Removed), text(LineKind::Added));
        edits.extend((removed != added).then_some(CodeEdit { below, removed, added }));
        below = run.iter().rfind(|row| row.kind != LineKind::Added).map_or(below, |row| row.old);
    }
    edits
}
