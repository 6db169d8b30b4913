//! Lines as a model is shown them. Credentials are masked, since nobody chose to send these files to a model.

use std::ops::Range;

use gavel_redact::mask_lines;

const MAX_LINE_BYTES: usize = 500;
/// How much of a long line is kept before the sought text.
const LEAD_BYTES: usize = MAX_LINE_BYTES / 4;
/// A credential may be known only by what stands beside it, so this much more is masked than is shown.
const MARGIN_LINES: usize = 5;
const MARGIN_BYTES: usize = 4000;
/// What is left of a credential at the margin's edge may not be recognised. Masking can bring that edge into view.
const EDGE_BYTES: usize = 100;

/// The lines in that range, counted from zero. Long ones are cut, around `sought` if they hold it.
pub(crate) fn shown_lines(text: &str, range: Range<usize>, sought: &str) -> Vec<String> {
    let skipped = range.start.saturating_sub(MARGIN_LINES);
    let lines = text.split_terminator('\n').take(range.end + MARGIN_LINES).skip(skipped);
    let parts: Vec<_> = lines.map(|line| Part::of(line, sought)).collect();
    let masked = mask_lines(parts.iter().map(|part| part.text));
    let shown = parts.iter().zip(masked).take(range.end - skipped).skip(range.start - skipped);
    shown.map(|(part, masked)| part.cut(masked, sought)).collect()
}

/// As much of a line as is masked. A minified file's whole line would take too long.
struct Part<'a> {
    text: &'a str,
    /// Where the sought text is in `text`.
    at: usize,
    bytes_before: usize,
    bytes_after: usize,
}

impl<'a> Part<'a> {
    fn of(line: &'a str, sought: &str) -> Self {
        let at = line.find(sought).unwrap_or(0);
        let Range { start, end } = window(line, at.saturating_sub(MARGIN_BYTES), 2 * MARGIN_BYTES);
        Self { text: &line[start..end], at: at - start, bytes_before: start, bytes_after: line.len() - end }
    }

    fn cut(&self, masked: String, sought: &str) -> String {
        if masked.len() <= MAX_LINE_BYTES && self.bytes_before + self.bytes_after == 0 {
            return masked;
        }
        let edge = |cut_bytes: usize| if cut_bytes == 0 { 0 } else { EDGE_BYTES };
        let from = masked.find(sought).unwrap_or(self.at).saturating_sub(LEAD_BYTES).max(edge(self.bytes_before));
        let room = masked.len().saturating_sub(from + edge(self.bytes_after));
        let Range { start, end } = window(&masked, from, MAX_LINE_BYTES.min(room));
        let gap = |bytes: usize| if bytes == 0 { String::new() } else { format!("[… {bytes} bytes cut]") };
        let (before, after) = (self.bytes_before + start, self.bytes_after + masked.len() - end);
        format!("{}{}{}", gap(before), &masked[start..end], gap(after))
    }
}

fn window(text: &str, from: usize, bytes: usize) -> Range<usize> {
    let start = text.floor_char_boundary(from);
    start..text.floor_char_boundary(start + bytes)
}
