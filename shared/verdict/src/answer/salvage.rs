//! The findings in an answer that is not valid, so that asking again can't lose a blocker.
//!
//! Every severity that the text states ends up in a finding. One that can't be read has nothing else, so its evidence
//! fails and it holds the change.

use std::sync::LazyLock;

use jsonrepair_rs::jsonrepair;
use regex::Regex;
use serde_json::Value;

use super::{json, shapes};
use crate::{Reported, Severity};

/// Several times the longest finding that the schema allows.
const FINDING_BYTES: usize = 20_000;
/// A model that loops can open any number of objects. Past this many, only severities are read.
const MOST_OPENINGS: usize = 10_000;

/// A brace, with the first key if that is one of a finding's.
static OPENING: LazyLock<Regex> = LazyLock::new(|| {
    let keys = "severity|category|in_scope|path|line|quote|cited_principle|description|suggested_fix|replacement";
    Regex::new(&format!(r#"\{{([ \t\r\n]*["']?(?:{keys})["']?[ \t]*:)?"#)).expect("the pattern is valid")
});
/// As JSON, escaped JSON, YAML or Markdown would state it.
static SEVERITY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i-u)severity["'`*\\ ]*:["'`*\\\s]*(low|medium|high|critical)\b"#).expect("the pattern is valid")
});

pub fn salvage(text: &str) -> Vec<Reported> {
    let mut findings = Vec::new();
    // Where the text starts that no finding accounts for yet.
    let mut unread = 0;
    for opening in OPENING.captures_iter(text).take(MOST_OPENINGS) {
        let start = opening.get_match().start();
        if start < unread {
            continue;
        }
        let whole = whole_finding(&text[start..]);
        if whole.is_none() && opening.get(1).is_none() {
            continue;
        }
        read_broken(&text[unread..start], &mut findings);
        unread = start;
        if let Some((finding, length)) = whole {
            findings.push(finding);
            unread += length;
        }
    }
    read_broken(&text[unread..], &mut findings);
    findings.dedup();
    findings
}

/// The well-formed finding that the text starts with, and its length.
fn whole_finding(text: &str) -> Option<(Reported, usize)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let object = values.next()?.ok()?;
    let has_text = |key| object.get(key).is_some_and(Value::is_string);
    if !(has_text("description") || has_text("severity")) || object.get("findings").is_some() {
        return None;
    }
    let (finding, length) = (shapes::finding(&object).ok()?, values.byte_offset());
    // If a key is repeated, only its last value was read, and that may be the milder one.
    let is_clear = json::read(&text[..length]).is_ok();
    Some((if is_clear { finding } else { Reported { severity: None, in_scope: true, ..finding } }, length))
}

/// Adds the finding that `text` may start with, and one for each further severity that it states.
fn read_broken(text: &str, findings: &mut Vec<Reported>) {
    let mut stated: Vec<Severity> = SEVERITY.captures_iter(text).filter_map(|found| found[1].parse().ok()).collect();
    if let Some(finding) = text.starts_with('{').then(|| repaired_finding(text)).flatten() {
        if let Some(own) = stated.iter().position(|severity| finding.severity == Some(*severity)) {
            stated.remove(own);
        }
        findings.push(finding);
    }
    stated.sort();
    stated.dedup();
    findings.extend(stated.into_iter().map(|severity| Reported { severity: Some(severity), ..Reported::bare("") }));
}

fn repaired_finding(text: &str) -> Option<Reported> {
    let text = &text[..text.floor_char_boundary(FINDING_BYTES)];
    // The repair stops at the rest of the answer, or at a fault that it can't mend. What came before is kept.
    let repaired = jsonrepair(text).or_else(|error| jsonrepair(&String::from_iter(text.chars().take(error.position))));
    // An object that other values follow comes back first in a list.
    let (finding, _) = whole_finding(repaired.ok()?.trim_start_matches(['[', '\n']))?;
    let says_something = finding.severity.is_some() || !finding.description.is_empty() || !finding.quote.is_empty();
    // New code that was cut or mended must never be offered for committing.
    says_something.then_some(Reported { replacement: String::new(), ..finding })
}
