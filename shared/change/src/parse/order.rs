//! Puts a series that edits a file more than once in the order that it applies. `git log` lists the newest first.

use std::collections::HashMap;

use super::reader::Reader;
use crate::{FileChange, to_text};

/// A git header has at most this many lines before `index`.
const HEADER_LINES: usize = 6;

/// The id of the old content, from the header of the file that the reader is at.
pub(super) fn old_blob(mut reader: Reader) -> Option<String> {
    reader.take("diff --git ")?;
    for _ in 0..HEADER_LINES {
        if let Some(ids) = reader.take("index ") {
            return Some(to_text(ids).split_once("..")?.0.to_owned());
        }
        reader.peek().filter(|line| !line.starts_with(b"diff --git "))?;
        reader.advance();
    }
    None
}

/// Goes by which edit starts from the other's result. Where that says nothing, a log is taken to be newest first.
pub(super) fn oldest_first(files: &mut [FileChange], old_blobs: &[Option<String>], is_log: bool) {
    let (mut latest, mut repeats, mut forwards) = (HashMap::new(), false, 0);
    for (index, file) in files.iter().enumerate() {
        let Some(before) = latest.insert(&file.path, index) else { continue };
        let follows = |later: usize, earlier: usize| {
            i32::from(old_blobs[later].is_some() && old_blobs[later] == files[earlier].blob)
        };
        repeats = true;
        forwards += follows(index, before) - follows(before, index);
    }
    if repeats && (forwards < 0 || (forwards == 0 && is_log)) {
        files.reverse();
    }
}
