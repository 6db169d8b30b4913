//! Whether a reviewer's new code can be committed as it is, in place of the lines that it quoted.
//! A doubtful one is left out: the finding still has its fix in words.

use std::ops::Range;

use gavel_change::{
    Location, Locator, Row, Side, has_escaped_bytes, has_row_prefix, is_prose, squash, without_comment,
};
use gavel_verdict::{REPLACEMENT_CHARS, Replacement, Reported};

/// A new line that is at least this similar to a neighbour may be the reviewer's rewrite of that neighbour.
const ALIKE: f64 = 0.65;
/// A line shorter than this, such as `end`, turns up within other lines by chance.
const DISTINCTIVE_BYTES: usize = 5;

pub(crate) fn replacement(reported: &Reported, file: &Locator, found: &Location) -> Option<Replacement> {
    let (given, old) = (reported.replacement.replace("\r\n", "\n"), found.lines.join("\n"));
    // With part of a line quoted, the new code may be meant for that part or for the whole line.
    let quotes_whole_lines = squash(&old) == squash(&reported.quote);
    let may_be_cut = reported.replacement.chars().count() >= REPLACEMENT_CHARS;
    if given.trim().is_empty() || !quotes_whole_lines || may_be_cut || !is_code(&given, &old, reported) {
        return None;
    }
    let quoted = quoted_rows(file, found)?;
    let neighbours = neighbours(file, &quoted, given.lines().count());
    let new = indented(given.trim_matches('\n'), &old, &reported.quote, &neighbours)?;
    let changes_something = !new.lines().map(str::trim_end).eq(old.lines().map(str::trim_end));
    let is_doubtful = may_stand_for_code(&new, &old, &reported.path)
        || open_brackets(&new) != open_brackets(&old)
        || neighbours.iter().any(|neighbour| repeats(&new, &old, neighbour));
    (changes_something && !is_doubtful).then(|| placed(&new, &quoted))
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

/// Models write an ellipsis, or a comment in any words, in place of the code that they leave as it is.
fn may_stand_for_code(new: &str, old: &str, path: &str) -> bool {
    // `...rest` is a spread.
    let is_ellipsis = |after: &&str| !after.starts_with(char::is_alphabetic);
    let ellipses = |text: &str| text.split("...").skip(1).filter(is_ellipsis).count() + text.matches('…').count();
    let code = |text: &str| String::from_iter(text.lines().map(|line| squash(without_comment(path, line))));
    let is_new_comment = |line: &str| {
        let comment = line[without_comment(path, line).len()..].trim();
        !old.contains(comment) && (comment == line.trim() || old.contains('\n'))
    };
    ellipses(new) > ellipses(old) || (new.lines().any(is_new_comment) && code(new) != code(old))
}

/// How many more of each kind the text opens than it closes.
fn open_brackets(text: &str) -> [isize; 3] {
    let count = |bracket| text.matches(bracket).count().cast_signed();
    [('(', ')'), ('[', ']'), ('{', '}')].map(|(open, close)| count(open) - count(close))
}

/// True if the new lines have more copies of a neighbour than the old ones, whether exact, within a line or edited.
fn repeats(new: &str, old: &str, neighbour: &str) -> bool {
    let neighbour = squash(neighbour);
    let is_distinctive = neighbour.len() >= DISTINCTIVE_BYTES;
    let copies: [&dyn Fn(&str) -> bool; 3] =
        [&|line| line == neighbour, &|line| is_distinctive && line.contains(&neighbour), &|line| {
            is_distinctive && strsim::sorensen_dice(line, &neighbour) >= ALIKE
        }];
    copies.iter().any(|is_copy| {
        let count = |text: &str| text.lines().filter(|line| is_copy(&squash(line))).count();
        count(new) > count(old)
    })
}

/// Models often trim the code that they copy, or write spaces for tabs. One line gets its indentation back; for several
/// it would be a guess.
fn indented(new: &str, old: &str, quote: &str, neighbours: &[&str]) -> Option<String> {
    let mut in_use: String = old.lines().map(indentation).collect();
    if in_use.is_empty() {
        in_use = neighbours.iter().copied().map(indentation).collect();
    }
    let is_foreign = |blank: char| !in_use.is_empty() && !in_use.contains(blank);
    let has_foreign = new.lines().any(|line| indentation(line).contains(is_foreign));
    let (indent, given) = (indentation(old), indentation(new));
    // Only a reviewer that copied the indentation can have meant to change it.
    let may_be_meant = indentation(quote) == indent && !has_foreign;
    if (given == indent && !has_foreign) || (may_be_meant && !given.is_empty()) {
        return Some(new.to_owned());
    }
    (!new.contains('\n') && !may_be_meant).then(|| format!("{indent}{}", new.trim_start()))
}

fn indentation(text: &str) -> &str {
    &text[..text.len() - text.trim_start_matches([' ', '\t']).len()]
}

/// The rows from the quote's first line to its last, if all are in one hunk and it is on the new side, as GitHub
/// requires. They include the removed rows in between.
fn quoted_rows<'a>(file: &Locator<'a>, found: &Location) -> Option<Vec<Row<'a>>> {
    let (rows, length) = (file.rows(), found.lines.len());
    if found.side == Side::Old || !found.commentable {
        return None;
    }
    let mut near = rows.near(Side::New, found.line, length as u32 - 1);
    near.retain(|index| rows.all[*index].line.is_on(Side::New));
    let quoted = near.windows(length).find(|window| {
        rows.all[window[0]].hunk == rows.all[window[length - 1]].hunk
            && window.iter().map(|index| &rows.all[*index].line.text).eq(&found.lines)
    })?;
    Some(rows.all[quoted[0]..=quoted[length - 1]].to_vec())
}

/// The lines of the new file around the quote that are not blank, `each_way` of them before it and after it.
fn neighbours<'a>(file: &Locator<'a>, quoted: &[Row], each_way: usize) -> Vec<&'a str> {
    const REACH: u32 = 200;
    let (rows, first, last) = (file.shown_rows(), quoted[0].new, quoted[quoted.len() - 1].new);
    let near = rows.near(Side::New, first, last - first + REACH).into_iter().map(|index| rows.all[index]);
    let near = near.filter(|row| row.line.is_on(Side::New) && !row.line.text.trim().is_empty());
    let before = near.clone().filter(|row| row.new < first).rev().take(each_way);
    let after = near.filter(|row| row.new > last).take(each_way);
    before.chain(after).map(|row| row.line.text.as_str()).collect()
}

/// GitHub can't commit a suggestion that spans a removed row. Leaving out the lines that stay as they are may avoid one.
fn placed(new: &str, quoted: &[Row]) -> Replacement {
    let kept = Vec::from_iter((0..quoted.len()).filter(|index| quoted[*index].line.is_on(Side::New)));
    let old = Vec::from_iter(kept.iter().map(|index| quoted[*index].line.text.as_str()));
    let new = Vec::from_iter(new.lines());
    let (in_old, in_new) = if kept.len() < quoted.len() { differing(&old, &new) } else { (0..old.len(), 0..new.len()) };
    let (first, last) = (kept[in_old.start], kept[in_old.end - 1]);
    Replacement {
        from_line: quoted[first].new,
        to_line: quoted[last].new,
        new_text: new[in_new].join("\n"),
        spans_removed_line: last - first >= in_old.len(),
    }
}

/// The ranges of `old` and `new` that remain without their common first and last lines. Each keeps at least one line.
fn differing(old: &[&str], new: &[&str]) -> (Range<usize>, Range<usize>) {
    let spare = old.len().min(new.len()) - 1;
    let is_same = |(a, b): &(&&str, &&str)| a.trim_end() == b.trim_end();
    let start = old.iter().zip(new).take(spare).take_while(is_same).count();
    let end = old.iter().rev().zip(new.iter().rev()).take(spare - start).take_while(is_same).count();
    (start..old.len() - end, start..new.len() - end)
}
