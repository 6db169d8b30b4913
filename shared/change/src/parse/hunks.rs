//! Reads hunks, each of which must have exactly the lines that its `@@` line counts.

use super::reader::{DiffError, Reader};
use crate::{Hunk, Line, LineKind, Side};

/// Reads bare hunks, as in the `patch` field of GitHub's API.
pub fn parse_hunks(patch: &str) -> Result<Vec<Hunk>, DiffError> {
    let mut reader = Reader::new(patch);
    let hunks = read_hunks(&mut reader)?;
    if reader.peek().is_some() { Err(reader.error("this line is outside any hunk")) } else { Ok(hunks) }
}

pub(super) fn read_hunks(reader: &mut Reader) -> Result<Vec<Hunk>, DiffError> {
    let mut hunks = Vec::new();
    while reader.at("@@ ") {
        hunks.push(read_hunk(reader)?);
    }
    refuse_surplus(reader)?;
    Ok(hunks)
}

/// Git skips what follows a hunk, but an edit left there by too low a count would go unreviewed.
fn refuse_surplus(reader: &mut Reader) -> Result<(), DiffError> {
    while let Some(line) = reader.peek().map(str::trim_end) {
        // `git format-patch` signs off with two dashes and its version.
        let is_signature = line == "--" && reader.ahead(1).is_some_and(|next| !next.starts_with(['+', '-', ' ', '@']));
        if is_signature || reader.names_ahead(0) || !(line.is_empty() || line.starts_with(['+', '-', ' '])) {
            break;
        }
        if !line.is_empty() {
            return Err(reader.error("the hunk has more lines than its `@@` line counts"));
        }
        reader.advance();
    }
    Ok(())
}

fn read_hunk(reader: &mut Reader) -> Result<Hunk, DiffError> {
    let ((old_start, mut old_left), (new_start, mut new_left), heading) =
        reader.peek().and_then(header).ok_or_else(|| reader.error("this is not a valid `@@` line"))?;
    reader.advance();

    let mut lines = Vec::new();
    while old_left > 0 || new_left > 0 {
        let raw = reader.peek().ok_or_else(|| reader.error("the diff ends in the middle of a hunk"))?;
        let (kind, text) = match raw.split_at_checked(1) {
            Some((" ", text)) => (LineKind::Context, text),
            Some(("+", text)) => (LineKind::Added, text),
            Some(("-", text)) => (LineKind::Removed, text),
            // Editors and mailers strip the space from an empty context line.
            _ if raw.is_empty() || raw == "\r" => (LineKind::Context, raw),
            _ => return Err(reader.error("the hunk has fewer lines than its `@@` line counts")),
        };
        let line = Line { kind, text: text.to_owned() };
        for (side, left) in [(Side::Old, &mut old_left), (Side::New, &mut new_left)] {
            *left = left
                .checked_sub(line.is_on(side).into())
                .ok_or_else(|| reader.error("the hunk's lines do not match the counts in its `@@` line"))?;
        }
        lines.push(line);
        reader.advance();
        // "\ No newline at end of file", in any language.
        if reader.at("\\ ") {
            reader.advance();
        }
    }
    Ok(Hunk { old_start, new_start, heading: heading.to_owned(), lines })
}

/// The first line and the number of lines.
type Span = (u32, u32);

fn header(line: &str) -> Option<(Span, Span, &str)> {
    let (spans, heading) = line.strip_prefix("@@ -")?.split_once(" @@")?;
    let (old, new) = spans.split_once(" +")?;
    Some((span(old)?, span(new)?, heading.trim()))
}

fn span(text: &str) -> Option<Span> {
    let (start, count) = text.split_once(',').unwrap_or((text, "1"));
    let (start, count): Span = (start.parse().ok()?, count.parse().ok()?);
    start.checked_add(count).map(|_| (start, count))
}
