//! One finding, in full or in a line.

use gavel_verdict::{FindingId, Policy, Replacement, ReportedFinding};

use super::appeal;
use super::escape::{block, clean, code, suggestion, text};
use crate::wording::{origin, replace_with, severity};

fn title(finding: &ReportedFinding) -> String {
    let place = finding.path.as_ref().map(|path| match finding.line.filter(|_| !finding.is_unverified()) {
        Some(line) => format!(" · {}", code(&format!("{path}:{line}"))),
        None => format!(" · {}", code(path)),
    });
    format!("**{}** {}{}", finding.id, severity(finding), place.unwrap_or_default())
}

pub struct InlineComment {
    pub finding: FindingId,
    pub path: String,
    /// The first line, if the comment is on several.
    pub start_line: Option<u32>,
    pub line: u32,
    /// True if `line` is a line number in the old file.
    pub old_side: bool,
    pub body: String,
}

/// GitHub shows the place and the code beside the comment, so both are left out.
pub fn inline(finding: &ReportedFinding, policy: &Policy) -> Option<InlineComment> {
    let (path, line) = (finding.path.clone()?, finding.line.filter(|_| finding.in_diff)?);
    // A suggestion replaces exactly the lines that its comment is on.
    let offered = finding.replacement.as_ref().and_then(|new| {
        let suggested = suggestion(&new.new_text)?;
        Some((if new.spans_removed_line { plain_replacement(new) } else { suggested }, new))
    });
    let (first, line) = offered.as_ref().map_or((line, line), |(_, new)| (new.from_line, new.to_line));
    let remark = if finding.status.stands() { "" } else { " · not blocking" };
    let title = format!("**{}** {}{remark}", finding.id, severity(finding));
    let contest = Vec::from_iter(appeal::how_to_contest(finding, policy).map(String::from));
    let body = [vec![title], details(finding, offered.map(|(block, _)| block)), contest].concat().join("\n\n");
    Some(InlineComment {
        finding: finding.id,
        path,
        start_line: (first < line).then_some(first),
        line,
        old_side: finding.old_side,
        body,
    })
}

pub fn in_full(finding: &ReportedFinding) -> String {
    let quote = finding.quote.as_deref().map(block);
    let new_code = finding.replacement.as_ref().map(plain_replacement);
    [title(finding)].into_iter().chain(quote).chain(details(finding, new_code)).collect::<Vec<_>>().join("\n\n")
}

fn plain_replacement(new: &Replacement) -> String {
    format!("{}\n\n{}", replace_with(new), block(&new.new_text))
}

pub fn in_brief(finding: &ReportedFinding, remark: &str) -> String {
    let first = finding.description.split("\n\n").next().unwrap_or_default();
    let ruled = finding.appeal.as_ref().map(|ruled| format!(" *On appeal, {}.*", ruled.outcome)).unwrap_or_default();
    format!("- {}: {}{remark}{ruled}", title(finding), text(first))
}

/// A fix may be words, bare code, or words around fenced code.
fn fix(raw: &str) -> String {
    // It is masked whole, since a fence may stand between a credential and its name.
    let fix = clean(raw);
    let lines: Vec<&str> = fix.lines().collect();
    let parts: Vec<String> =
        lines.split(|line| line.trim_start().starts_with("```")).map(|part| part.join("\n")).collect();
    if parts.len() == 1 && lines.len() > 1 {
        return format!("**Fix:**\n\n{}", block(raw));
    }
    let rest = parts.iter().enumerate().skip(1).filter(|(_, part)| !part.trim().is_empty());
    let rest = rest.map(|(index, part)| format!("\n\n{}", if index % 2 == 1 { block(part) } else { text(part) }));
    format!("**Fix:** {}", text(&parts[0])).trim_end().to_owned() + &rest.collect::<String>()
}

fn details(finding: &ReportedFinding, new_code: Option<String>) -> Vec<String> {
    let mut parts: Vec<String> = finding.description.split("\n\n").take(6).map(text).collect();
    parts.extend(finding.suggested_fix.as_deref().map(fix));
    parts.extend(new_code);
    parts.extend(
        finding
            .note
            .as_deref()
            .map(|note| format!("**Unverified:** {}.", text(note)))
            .filter(|_| finding.is_unverified()),
    );
    parts.extend(finding.appeal.as_ref().map(appeal::in_full));
    parts.push(format!("<sub>{}</sub>", origin(finding, text, code)));
    parts
}
