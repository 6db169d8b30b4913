//! Holds a file's hunks to its text. They fit only at the lines that they name.

use std::ops::Range;

use crate::{FileChange, Hunk, Line, Side};

impl FileChange {
    /// The new text, or `None` if the hunks don't fit `old`. Both are escaped, and each new line ends in a newline.
    pub fn apply(&self, old: &str) -> Option<String> {
        let lines: Vec<_> = old.split_terminator('\n').collect();
        let (mut new, mut copied) = (Vec::new(), 0);
        for (hunk, range) in self.fit(Side::Old, &lines)? {
            new.extend(&lines[copied..range.start]);
            new.extend(hunk.lines.iter().filter(|line| line.is_on(Side::New)).map(|line| line.text.as_str()));
            copied = range.end;
        }
        new.extend(&lines[copied..]);
        Some(new.into_iter().flat_map(|line| [line, "\n"]).collect())
    }

    /// True if the text has the new side of every hunk.
    pub fn is_applied_in(&self, text: &str) -> bool {
        self.fit(Side::New, &Vec::from_iter(text.split_terminator('\n'))).is_some()
    }

    /// As in `git apply`, a hunk with no context after it must end the file.
    fn fit(&self, side: Side, lines: &[&str]) -> Option<Vec<(&Hunk, Range<usize>)>> {
        let ends_early = |(hunk, range): &(&Hunk, Range<usize>)| {
            hunk.lines.last().is_some_and(Line::is_changed) && range.end < lines.len()
        };
        place(self.hunks(), side, lines).filter(|placed| !placed.last().is_some_and(ends_early))
    }
}

/// Pairs each hunk with its range in the file on that side. `None` if the hunks are out of order or disagree with the file.
pub(crate) fn place<'a>(hunks: &'a [Hunk], side: Side, lines: &[&str]) -> Option<Vec<(&'a Hunk, Range<usize>)>> {
    let (mut placed, mut old_end, mut new_end) = (Vec::new(), 0, 0);
    for hunk in hunks {
        let (old, new) = (span(hunk, Side::Old)?, span(hunk, Side::New)?);
        let expected = hunk.lines.iter().filter(|line| line.is_on(side)).map(|line| line.text.as_str());
        let same_gap = old.start.checked_sub(old_end)? == new.start.checked_sub(new_end)?;
        let range = if side == Side::Old { old.clone() } else { new.clone() };
        if !same_gap || !expected.eq(lines.get(range.clone())?.iter().copied()) {
            return None;
        }
        (old_end, new_end) = (old.end, new.end);
        placed.push((hunk, range));
    }
    Some(placed)
}

/// Counted from 0.
pub(crate) fn span(hunk: &Hunk, side: Side) -> Option<Range<usize>> {
    let count = hunk.lines.iter().filter(|line| line.is_on(side)).count();
    let start = if side == Side::Old { hunk.old_start } else { hunk.new_start };
    let start = (start as usize).checked_sub(usize::from(count > 0))?;
    Some(start..start + count)
}
