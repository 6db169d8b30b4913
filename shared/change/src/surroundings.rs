//! Widens the context of a file's hunks. The edits stay exactly as they were, and content that disagrees with them
//! is ignored.

use std::ops::Range;

use crate::apply::{place, span};
use crate::compare::CONTEXT_LINES;
use crate::lock_files::lists_pins;
use crate::{FileChange, FileStatus, Hunk, Line, LineKind, Side, to_text};

/// How many lines of context are added to the hunk's own three.
const MORE_LINES: usize = 7;
/// A file up to this long is shown whole.
const SHORT_FILE_LINES: usize = 150;

impl FileChange {
    /// Whether the new file may hold lines that the hunks don't show.
    pub fn wants_surroundings(&self) -> bool {
        let shows_everything = match self.hunks() {
            [] => true,
            [only] => {
                let trailing = only.lines.iter().rev().take_while(|line| !line.is_changed()).count();
                only.new_start <= 1 && trailing < CONTEXT_LINES as usize
            }
            _ => false,
        };
        self.surroundings.is_empty()
            && !shows_everything
            && !lists_pins(&self.path)
            && !matches!(self.status, FileStatus::Added | FileStatus::Removed)
    }

    pub fn widen(&mut self, new_content: &[u8]) {
        let text = to_text(new_content);
        let lines: Vec<_> = text.split_terminator('\n').collect();
        if let Some(placed) = place(self.hunks(), Side::New, &lines) {
            let reach = if lines.len() <= SHORT_FILE_LINES { lines.len() } else { MORE_LINES };
            let groups = placed.chunk_by(|(_, a), (_, b)| b.start - a.end <= 2 * reach);
            self.surroundings = groups.map(|group| widened(group, &lines, reach)).collect();
        }
    }
}

fn widened(group: &[(&Hunk, Range<usize>)], lines: &[&str], reach: usize) -> Hunk {
    let context =
        |range: Range<usize>| lines[range].iter().map(|&text| Line { kind: LineKind::Context, text: text.to_owned() });
    let (first, first_span) = &group[0];
    let lead = first_span.start.min(reach);
    let from = first_span.start - lead;

    let (mut body, mut at) = (Vec::new(), from);
    for (hunk, covered) in group {
        body.extend(context(at..covered.start));
        body.extend(hunk.lines.iter().cloned());
        at = covered.end;
    }
    body.extend(context(at..(at + reach).min(lines.len())));

    let old_from = span(first, Side::Old).map_or(0, |old| old.start - lead);
    let start = |from: usize, side| (from + usize::from(body.iter().any(|line| line.is_on(side)))) as u32;
    // Drop the heading if its line is now inside the hunk, since it no longer describes the hunk's first lines.
    let in_view = lines[from..first_span.start].iter().any(|line| line.starts_with(&first.heading));
    let heading = if in_view { String::new() } else { first.heading.clone() };
    Hunk { old_start: start(old_from, Side::Old), new_start: start(from, Side::New), heading, lines: body }
}
