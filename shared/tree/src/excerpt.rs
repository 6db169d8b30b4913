//! Lines as a model is shown them, and what they count for in a budget.

use gavel_redact::mask_lines;
use gavel_verdict::{Excerpt, LookUpResult};

const MAX_LINE_BYTES: usize = 500;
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
    pub has_gap: bool,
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

/// Cuts long lines, around `sought` if they hold it. Masks credentials: nobody chose to send these files to a model.
pub(crate) fn shown_lines<'a>(lines: impl Iterator<Item = &'a str>, sought: &str) -> Vec<String> {
    let lines: Vec<_> = lines.map(|line| cut(line, sought)).collect();
    mask_lines(lines.iter().map(String::as_str))
}

fn cut(line: &str, sought: &str) -> String {
    if line.len() <= MAX_LINE_BYTES {
        return line.to_owned();
    }
    let start = line.floor_char_boundary(line.find(sought).unwrap_or(0).saturating_sub(MAX_LINE_BYTES / 4));
    let end = line.floor_char_boundary(start + MAX_LINE_BYTES);
    let gap = |bytes: usize| if bytes == 0 { String::new() } else { format!("[… {bytes} bytes cut]") };
    format!("{}{}{}", gap(start), &line[start..end], gap(line.len() - end))
}

/// Such as `1 file` or `2 files`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
