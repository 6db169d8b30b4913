//! What a look-up shows, and what that counts for in a budget.

use gavel_verdict::{Excerpt, LookUpResult};

/// For a line's number and its newline.
const LINE_OVERHEAD: usize = 8;
/// Kept free for a note that says what was left out.
pub(crate) const NOTE_BYTES: usize = 200;

/// What a look-up found, before it is cut to its share of the budget.
pub(crate) trait Found {
    fn within(&self, bytes: usize) -> Shown;
}

#[derive(Default)]
pub(crate) struct Shown {
    pub excerpts: Vec<Excerpt>,
    pub names: Vec<String>,
    pub notes: Vec<String>,
}

/// A note alone.
impl Found for String {
    fn within(&self, _bytes: usize) -> Shown {
        Shown { notes: vec![self.clone()], ..Shown::default() }
    }
}

/// What a result takes of a budget of bytes.
pub fn size(result: &LookUpResult) -> usize {
    let excerpts = result.excerpts.iter().flat_map(|excerpt| excerpt.lines.iter().chain([&excerpt.path]));
    excerpts.chain(&result.names).chain(&result.note).map(|line| line_size(line)).sum()
}

pub(crate) fn line_size(line: &str) -> usize {
    line.len() + LINE_OVERHEAD
}

/// How many of these lines, from the first, fit.
pub(crate) fn fitting(lines: &[String], mut bytes: usize) -> usize {
    lines.iter().map_while(|line| bytes.checked_sub(line_size(line)).map(|left| bytes = left)).count()
}

/// Such as `1 file` or `2 files`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
