//! Classifies a file by its name and mode, and finds the renames after which it must be reviewed again.
//!
//! The lists name the files that need less review. Any other file is code.

use crate::{Content, FileChange, FileStatus, Hunk, Line, PLAIN_MODE, Side, is_lock_file};

const PROSE: &str = "md markdown rst adoc";
const MEDIA: &str = "png apng jpg jpeg jfif jp2 jxl jxr gif webp avif heic heif bmp ico tif tiff psd cr2 djvu dwg \
    ttf otf woff woff2 eot";
const EXECUTABLE_MODE: u32 = 0o100_755;
/// A Git LFS pointer has a version, up to ten extensions, and then the id.
const LFS_ID_LINES: std::ops::RangeInclusive<u32> = 2..=12;

/// Prose or a lock file, which the cheap model can judge.
pub fn is_light(name: &str) -> bool {
    is_lock_file(name) || has_extension(name, PROSE)
}

/// True if a rename turns prose or a lock file into code. Nobody has yet reviewed its content as code.
pub fn becomes_code(old_path: &str, path: &str) -> bool {
    is_light(old_path) && !has_extension(path, PROSE) && !(is_lock_file(old_path) && is_lock_file(path))
}

/// `extensions` are separated by spaces.
pub fn has_extension(path: &str, extensions: &str) -> bool {
    let (_, ending) = path.rsplit_once('.').unwrap_or_default();
    extensions.split_ascii_whitespace().any(|listed| ending.eq_ignore_ascii_case(listed))
}

/// The file's extension, or the whole of a name such as `Makefile`.
fn file_type(path: &str) -> &str {
    path.rsplit(['/', '.']).next().unwrap_or_default()
}

impl FileChange {
    /// Splits a rename that [`becomes_code`] into a removal and an addition, so that the whole file is reviewed. Call it
    /// before the content is read. `old` describes the old side, and is returned with the change that still has one.
    pub fn split_if_it_becomes_code<T>(mut self, old: Option<T>) -> Vec<(Self, Option<T>)> {
        let Some(old_path) = self.old_path.take_if(|old_path| becomes_code(old_path, &self.path)) else {
            return vec![(self, old)];
        };
        self.split_from = Some(old_path.clone());
        let removed = Self::new(old_path, FileStatus::Removed, Content::Text(Vec::new()));
        let removed = Self { old_mode: self.old_mode.take(), ..removed };
        vec![(removed, old), (Self { status: FileStatus::Added, ..self }, None)]
    }

    pub fn is_executable(&self) -> bool {
        self.new_mode == Some(EXECUTABLE_MODE)
    }

    /// True if a file that was there before gains the executable bit.
    pub fn becomes_executable(&self) -> bool {
        self.is_executable() && self.old_mode.is_some_and(|old| old != EXECUTABLE_MODE)
    }

    /// True if the file is neither executable nor a link, and all its names have an image or font extension.
    /// Interpreters skip what they can't parse, so under another name an image header could hide a working program.
    pub fn is_named_as_media(&self) -> bool {
        self.names().all(|name| has_extension(name, MEDIA)) && self.new_mode.is_none_or(|mode| mode == PLAIN_MODE)
    }

    /// True if the file becomes executable or gets a new extension. Its content must then be checked, even if
    /// unchanged.
    pub fn changes_type(&self) -> bool {
        self.becomes_executable() || self.old_path.as_ref().is_some_and(|old| file_type(old) != file_type(&self.path))
    }

    /// True if an image or a font gets another extension or becomes executable. A diff shows none of its bytes.
    pub fn stops_being_media(&self) -> bool {
        let was_media = has_extension(self.old_path.as_ref().unwrap_or(&self.path), MEDIA);
        was_media && self.hunks().is_empty() && self.changes_type() && !self.is_named_as_media()
    }

    /// Whether it adds or removes a Git LFS pointer, whose text says nothing of the file that it stands for.
    pub fn changes_lfs_pointer(&self) -> bool {
        self.hunks().first().is_some_and(|hunk| changes_lfs_id(hunk, Side::Old) || changes_lfs_id(hunk, Side::New))
    }
}

fn changes_lfs_id(hunk: &Hunk, side: Side) -> bool {
    let is_id = |id: &str| id.len() == 64 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    let precedes_id = |line: &Line| line.text.starts_with("version ") || line.text.starts_with("ext-");
    let first_other = hunk.numbered().find(|(_, _, line)| line.is_on(side) && !precedes_id(line));
    first_other.is_some_and(|(old, new, line)| {
        line.is_changed()
            && LFS_ID_LINES.contains(&line.place(old, new).1)
            && line.text.trim_end().strip_prefix("oid sha256:").is_some_and(is_id)
    })
}
