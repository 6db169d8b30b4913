//! The lines around a finding, masked.

use gavel_change::{Hunk, LineKind, Side};
use gavel_ledger::Files;
use gavel_redact::{Secrets, mask_lines};
use gavel_verdict::ReportedFinding;
use serde::Serialize;

const CONTEXT_LINES: usize = 4;
const MAX_QUOTED: usize = 30;
const LINE_CHARS: usize = 400;
/// An excerpt may start or end inside a private key, so this many lines around it are masked with it.
const MASKED_MARGIN_LINES: usize = 200;

#[derive(Debug, Serialize)]
pub struct CodeLine {
    pub kind: LineKind,
    pub old: Option<u32>,
    pub new: Option<u32>,
    pub text: String,
    pub quoted: bool,
}

/// `None` when the finding's quote is not in this change.
pub(crate) fn excerpt(files: &Files, finding: &ReportedFinding, secrets: &Secrets) -> Option<Vec<CodeLine>> {
    let quote = finding.quote.as_deref()?;
    files.named(finding.path.as_deref()?).find_map(|file| {
        // A quote that has been masked can't be found again, but its line was checked before that.
        let (side, line, length) = match file.locate(quote, finding.line) {
            Some(found) => (found.side, found.line, found.lines.len()),
            None if finding.in_diff => (if finding.old_side { Side::Old } else { Side::New }, finding.line?, 1),
            None => return None,
        };
        file.file.shown().iter().find_map(|hunk| around(hunk, side, line, length.min(MAX_QUOTED), quote, secrets))
    })
}

fn around(hunk: &Hunk, side: Side, line: u32, length: usize, quote: &str, secrets: &Secrets) -> Option<Vec<CodeLine>> {
    let rows: Vec<_> = hunk.numbered().collect();
    let on_side: Vec<usize> = (0..rows.len()).filter(|&index| rows[index].2.is_on(side)).collect();
    let number = |index: usize| if side == Side::Old { rows[index].0 } else { rows[index].1 };
    let anchor = on_side.iter().position(|&index| number(index) == line)?;
    // `line` is the quote's first changed line, which need not be its first.
    let opening = gavel_change::squash(quote.lines().find(|text| !text.trim().is_empty()).unwrap_or_default());
    let opens = |&place: &usize| gavel_change::squash(&rows[on_side[place]].2.text).contains(&opening);
    let first = (anchor.saturating_sub(length.saturating_sub(1))..=anchor).rev().find(opens).unwrap_or(anchor);
    let quoted = &on_side[first..on_side.len().min(first + length.max(1))];
    let shown = quoted.first()?.saturating_sub(CONTEXT_LINES)..rows.len().min(quoted.last()? + CONTEXT_LINES + 1);

    let from = shown.start.saturating_sub(MASKED_MARGIN_LINES);
    let masked =
        mask_lines(rows[from..rows.len().min(shown.end + MASKED_MARGIN_LINES)].iter().map(|row| row.2.text.trim_end()));
    let lines = shown.take(MAX_QUOTED + 2 * CONTEXT_LINES).map(|index| {
        let (old, new, line) = rows[index];
        CodeLine {
            kind: line.kind,
            old: line.is_on(Side::Old).then_some(old),
            new: line.is_on(Side::New).then_some(new),
            text: shortened(&secrets.hide(&masked[index - from]), LINE_CHARS),
            quoted: quoted.contains(&index),
        }
    });
    Some(lines.collect())
}

/// Text is masked first, since half a credential no longer has the shape of one.
pub(crate) fn shortened(masked: &str, most: usize) -> String {
    match masked.char_indices().nth(most) {
        Some((end, _)) => format!("{} [cut]", &masked[..end]),
        None => masked.to_owned(),
    }
}
