//! What a change is made of. Every changed path has an entry, whether or not it can be read.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::OverLimit;

pub const PLAIN_MODE: u32 = 0o100_644;
pub const SYMLINK_MODE: u32 = 0o120_000;
pub const SUBMODULE_MODE: u32 = 0o160_000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// A path can occur twice, as in a series of patches.
    pub files: Vec<FileChange>,
    /// The lines of a diff that say something changed without showing it, such as `Only in src: new.c`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unshown: Vec<String>,
    /// The first line number of each stretch of text that is neither a diff nor a commit message.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown_text: Vec<usize>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<LeftOut>,
    /// Set if reading stopped at a limit. The change then holds nothing else.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub over_limit: Option<OverLimit>,
}

/// A file in a working tree that is not meant to be committed. The report names it, and no model sees it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftOut {
    pub path: String,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    pub path: String,
    /// Set for renames and copies only.
    pub old_path: Option<String>,
    /// For an added file, the prose that it was renamed from, and whose removal is listed apart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub split_from: Option<String>,
    pub status: FileStatus,
    /// Git's mode, such as `0o100644`, where it is known.
    pub old_mode: Option<u32>,
    pub new_mode: Option<u32>,
    /// The id of the new blob, or of a submodule's new commit, where it is known.
    pub blob: Option<String>,
    /// Holds the original hunks, whose lines alone can anchor a GitHub comment.
    pub content: Content,
    /// The same edits with wide context; empty if none is known.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub surroundings: Vec<Hunk>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FileStatus {
    Added,
    Removed,
    Modified,
    Renamed,
    Copied,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    /// Includes symlinks. A mode change, a pure rename and an empty file have no hunks.
    Text(Vec<Hunk>),
    /// The content is an image or a font, on each side where the file exists.
    Media,
    Binary,
    Submodule,
    /// Holds the reason why the content could not be read.
    Unavailable(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hunk {
    /// As in the `@@` line: the first line, or the line before if the hunk has none on that side.
    pub old_start: u32,
    pub new_start: u32,
    pub heading: String,
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    pub kind: LineKind,
    /// Without its newline. A carriage return stays, and bytes that are not UTF-8 are escaped.
    pub text: String,
}

/// As text, each is its sign in a diff.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::AsRefStr, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum LineKind {
    #[strum(to_string = " ")]
    Context,
    #[strum(to_string = "+")]
    Added,
    #[strum(to_string = "-")]
    Removed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Old,
    New,
}

impl Change {
    /// Added and removed lines.
    pub fn changed_lines(&self) -> usize {
        self.files.iter().map(FileChange::changed_lines).sum()
    }

    /// The text of each hunk that can be shown, with both of its sides.
    pub fn hunk_texts(&self) -> impl Iterator<Item = String> {
        let hunks = self.files.iter().flat_map(FileChange::shown);
        hunks.map(|hunk| hunk.lines.iter().flat_map(|line| [&line.text, "\n"]).collect())
    }
}

impl FileChange {
    /// A file with no old name, modes, blob or surroundings.
    pub fn new(path: impl Into<String>, status: FileStatus, content: Content) -> Self {
        let path = path.into();
        Self {
            path,
            old_path: None,
            split_from: None,
            status,
            old_mode: None,
            new_mode: None,
            blob: None,
            content,
            surroundings: Vec::new(),
        }
    }

    /// The path, then the old path if there is one.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.path.as_str()).chain(self.old_path.as_deref())
    }

    /// The other path that its content comes from, if any.
    pub fn origin(&self) -> Option<&str> {
        self.old_path.as_deref().or(self.split_from.as_deref())
    }

    /// Whether the file has this mode on either side.
    pub fn has_mode(&self, mode: u32) -> bool {
        self.old_mode == Some(mode) || self.new_mode == Some(mode)
    }

    /// The original hunks; none unless the content is text.
    pub fn hunks(&self) -> &[Hunk] {
        match &self.content {
            Content::Text(hunks) => hunks,
            _ => &[],
        }
    }

    /// The surroundings if they are known, else the original hunks.
    pub fn shown(&self) -> &[Hunk] {
        if self.surroundings.is_empty() { self.hunks() } else { &self.surroundings }
    }

    /// The new numbers of the unchanged lines in the original hunks.
    pub(crate) fn original_context(&self) -> HashSet<u32> {
        let lines = self.hunks().iter().flat_map(Hunk::numbered);
        lines.filter(|(_, _, line)| !line.is_changed()).map(|(_, new, _)| new).collect()
    }

    /// Added and removed lines.
    pub fn changed_lines(&self) -> usize {
        self.hunks().iter().flat_map(|hunk| &hunk.lines).filter(|line| line.is_changed()).count()
    }
}

impl Hunk {
    /// Each line with its old and new number. On a side that lacks the line, the number is that of the next line.
    pub fn numbered(&self) -> impl Iterator<Item = (u32, u32, &Line)> {
        self.lines.iter().scan((self.old_start, self.new_start), |(old, new), line| {
            let numbered = (*old, *new, line);
            *old = old.saturating_add(line.is_on(Side::Old).into());
            *new = new.saturating_add(line.is_on(Side::New).into());
            Some(numbered)
        })
    }
}

impl Line {
    /// Where a comment on the line goes: only a removed line is on the old side.
    pub(crate) fn place(&self, old: u32, new: u32) -> (Side, u32) {
        if self.is_on(Side::New) { (Side::New, new) } else { (Side::Old, old) }
    }

    pub fn is_changed(&self) -> bool {
        self.kind != LineKind::Context
    }

    pub fn is_on(&self, side: Side) -> bool {
        !matches!((self.kind, side), (LineKind::Added, Side::Old) | (LineKind::Removed, Side::New))
    }
}
