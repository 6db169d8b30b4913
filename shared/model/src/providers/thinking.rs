//! Finds where a leading block of reasoning ends. When that is unclear, the text is kept, so no finding is lost.

use gavel_verdict::{Reported, read_json, salvage};

use crate::Request;

const TAGS: [(&str, &str); 2] = [("<think>", "</think>"), ("<thinking>", "</thinking>")];
/// Bounds the work on a reply that is full of closing tags.
const MOST_QUOTED_TAGS: usize = 100;

/// True if a closing tag is left in the text, so that part of it may still be reasoning.
pub fn has_thinking_tag(text: &str) -> bool {
    TAGS.iter().any(|(_, close)| text.contains(close))
}

/// The text after its reasoning. `None` if it doesn't start with any.
pub(super) fn after_thinking<'a>(text: &'a str, request: &Request) -> Option<&'a str> {
    let text = text.trim_start();
    let answer = TAGS.into_iter().find_map(|(open, close)| {
        let may_be_quoted = request.user.contains(close) || request.system.contains(close);
        let after_first = text.split_once(close).map(|(_, rest)| rest);
        match after_first {
            None => text.starts_with(open).then_some(""),
            Some(rest) if text.starts_with(open) && may_be_quoted => own_answer(rest, close, request).or(Some(rest)),
            Some(rest) if text.starts_with(open) => Some(rest),
            // From here on, a chat template may have written the opening tag.
            Some(_) if starts_like_an_answer(text) => None,
            Some(_) if may_be_quoted => own_answer(text, close, request),
            Some(rest) => (!may_lose_a_finding(text, rest)).then_some(rest),
        }
    });
    answer.map(str::trim_start)
}

/// The prompt holds the closing tag, so any of those in `text` may be a quote. The real one is followed by exactly one
/// JSON object, which the model did not copy from the prompt.
fn own_answer<'a>(text: &'a str, close: &str, request: &Request) -> Option<&'a str> {
    request.schema.as_ref()?;
    let mut splits = text.match_indices(close).take(MOST_QUOTED_TAGS).map(|(at, _)| text.split_at(at + close.len()));
    let (before, answer) = splits.find(|(_, rest)| read_json(rest).is_ok_and(|json| json.is_object()))?;
    // A whole review before the tag may be the real answer.
    let skips_an_answer = starts_like_an_answer(before) || before.contains("\"findings\"");
    let is_copied = letters(&request.user).contains(&letters(answer));
    (!skips_an_answer && !is_copied).then_some(answer)
}

/// The tag may be a stray one after the real answer, unless an answer follows it and no whole review precedes it.
fn may_lose_a_finding(text: &str, rest: &str) -> bool {
    let before = &text[..text.len() - rest.len()];
    let gravest = |text| salvage(text).iter().map(Reported::gravity).max();
    (read_json(rest).is_err() || before.contains("\"findings\"")) && gravest(before) > gravest(rest)
}

fn starts_like_an_answer(text: &str) -> bool {
    ["{", "[", "```", "~~~"].iter().any(|start| text.trim_start().starts_with(start))
}

/// Leaves out the line numbers and the layout, in which a copy differs from the change.
fn letters(text: &str) -> String {
    text.chars().filter(|character| character.is_alphabetic()).collect()
}
