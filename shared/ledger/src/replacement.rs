//! Whether a reviewer's new code can be committed as it is, in place of the lines that it quoted.
//! A doubtful one is left out: the finding still has its fix in words.

use gavel_change::{Location, Side, has_escaped_bytes, has_row_prefix, is_prose, squash};
use gavel_verdict::{REPLACEMENT_CHARS, Replacement, Reported};

use crate::IndexedFile;

pub(crate) fn replacement(reported: &Reported, file: &IndexedFile, found: &Location) -> Option<Replacement> {
    let (given, old) = (reported.replacement.replace("\r\n", "\n"), found.lines.join("\n"));
    // With part of a line quoted, the new code may be meant for that part or for the whole line.
    let quotes_whole_lines = squash(&old) == squash(&reported.quote);
    let may_be_cut = reported.replacement.chars().count() >= REPLACEMENT_CHARS;
    if given.trim().is_empty() || !quotes_whole_lines || may_be_cut || !is_code(&given, &old, reported) {
        return None;
    }
    let new_text = indented(given.trim_matches('\n'), &old, &reported.quote)?;
    let from_line = first_line(file, found)?;
    let changes_something = !new_text.lines().map(str::trim_end).eq(old.lines().map(str::trim_end));
    changes_something.then(|| Replacement { from_line, to_line: from_line + found.lines.len() as u32 - 1, new_text })
}

/// False if the text is advice, or has marks of a chat or a diff that the old lines don't have.
fn is_code(new: &str, old: &str, reported: &Reported) -> bool {
    let marks: [fn(&str) -> bool; 3] =
        [|line| line.contains("```"), has_row_prefix, |line| line.starts_with(['+', '-'])];
    let gains_mark = marks.iter().any(|mark| new.lines().any(mark) && !old.lines().any(mark));
    let is_sentence = |text: &str| text.trim().starts_with(char::is_uppercase) && text.trim().ends_with('.');
    let is_advice = is_sentence(new) && !is_sentence(old) && !is_prose(&reported.path);
    let repeats_words = [&reported.description, &reported.suggested_fix].iter().any(|words| words.trim() == new.trim());
    !(gains_mark || is_advice || repeats_words || has_escaped_bytes(new))
}

/// Models often trim the code that they copy. One line gets its indentation back; for several it would be a guess.
fn indented(new: &str, old: &str, quote: &str) -> Option<String> {
    let indent = &old[..old.len() - old.trim_start().len()];
    if indent.is_empty() || new.starts_with([' ', '\t']) {
        return Some(new.to_owned());
    }
    // If the quote kept its indentation, the reviewer may have meant to remove it.
    (!new.contains('\n') && !quote.starts_with(indent)).then(|| format!("{indent}{new}"))
}

/// Where the quote starts, if all of it is on the new side of one hunk, as GitHub requires.
fn first_line(file: &IndexedFile, found: &Location) -> Option<u32> {
    let (rows, length) = (file.rows(), found.lines.len());
    if found.side == Side::Old || !found.commentable {
        return None;
    }
    let near = rows.near(Side::New, found.line, length as u32 - 1).into_iter().map(|index| rows.all[index]);
    let near: Vec<_> = near.filter(|row| row.line.is_on(Side::New)).collect();
    let quoted = near.windows(length).find(|window| {
        window[0].hunk == window[length - 1].hunk && window.iter().map(|row| &row.line.text).eq(&found.lines)
    });
    Some(quoted?[0].new)
}
