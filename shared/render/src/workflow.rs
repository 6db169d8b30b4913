//! A report as the commands that GitHub Actions turns into annotations. Each is one line, whatever its text holds.

use gavel_verdict::{Report, ReportedFinding, Status, Verdict};

use crate::terminal::escape_controls;
use crate::wording::{headline, severity};

/// `warning` is about the review as a whole.
pub fn annotations(report: &Report, warning: Option<&str>) -> String {
    let mut commands: String =
        warning.map(|text| command("warning", &[("title", "Gavel".into())], text)).unwrap_or_default();
    if report.verdict == Verdict::Hold {
        let (verdict, why) = headline(report);
        commands += &command("error", &[("title", format!("Gavel: {verdict}"))], why);
    }
    commands.extend(report.findings.iter().filter_map(annotation));
    commands
}

fn annotation(finding: &ReportedFinding) -> Option<String> {
    let level = match finding.status {
        status if status.stands() => "error",
        Status::Suggestion => "notice",
        _ => return None,
    };
    let mut properties = vec![("title", format!("{} {}", finding.id, severity(finding)))];
    if let Some(path) = &finding.path {
        properties.push(("file", path.clone()));
        // An annotation can't point at a line that was removed.
        properties.extend(finding.line.filter(|_| !finding.old_side).map(|line| ("line", line.to_string())));
    }
    let fix = finding.suggested_fix.as_ref().map(|fix| format!("\n\nFix: {fix}")).unwrap_or_default();
    Some(command(level, &properties, &format!("{}{fix}", finding.description)))
}

fn command(name: &str, properties: &[(&str, String)], message: &str) -> String {
    let property =
        |(key, value): &(&str, String)| format!("{key}={}", escaped(value).replace(':', "%3A").replace(',', "%2C"));
    format!("::{name} {}::{}\n", Vec::from_iter(properties.iter().map(property)).join(","), escaped(message))
}

fn escaped(text: &str) -> String {
    let visible = escape_controls(&gavel_redact::mask(text), '\n', |code| format!("\\u{code:04x}"));
    visible.replace('%', "%25").replace('\n', "%0A")
}
