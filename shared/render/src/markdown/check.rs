//! What a check says: a summary for people, and the JSON report for coding agents.

use gavel_pipeline::Time;
use gavel_records::{Progress, Run};
use gavel_verdict::{Omitted, Report, ReportedFinding, Way};

use super::escape::{clean, text};
use super::report::for_check;
use crate::wording::{severity, title};

const REPORT_BYTES: usize = 65_000;
const MOST_NOTES: usize = 30;

pub struct CheckText {
    pub title: String,
    pub summary: String,
    /// The JSON report in a code block, or nothing if there is no report yet.
    pub json: String,
}

fn without_report(title: &str, summary: impl Into<String>) -> CheckText {
    CheckText { title: title.into(), summary: summary.into(), json: String::new() }
}

/// `shared` is true if other pull requests have the same head commit.
pub fn of_run(run: &Run, progress: &Progress, report: Option<&Report>, now: Time, shared: bool) -> CheckText {
    let whose = run.target.number().filter(|_| shared);
    let whose = whose
        .map(|number| format!("Several pull requests share this commit. The strictest is #{number}.\n\n"))
        .unwrap_or_default();
    match (report, progress.wait.as_ref().filter(|wait| wait.until > now)) {
        (Some(report), _) => CheckText {
            title: title(report, clean),
            summary: whose + &for_check(run, report),
            json: format!("```json\n{}\n```", json_that_fits(report, progress)),
        },
        (None, Some(wait)) => without_report(
            &format!("Waiting until {}", wait.until),
            format!(
                "{whose}The review resumes by itself at {}. Cause: {}\n\n{}",
                wait.until,
                text(&wait.cause),
                Way::stop_waiting(&run.policy).text
            ),
        ),
        (None, None) => without_report("Reviewing", format!("{whose}Gavel is reading this change. Run `{}`.", run.id)),
    }
}

/// The run has passed, but pull request `number` has the same head commit and must be read first.
pub fn waiting_for(run: &Run, number: u64) -> CheckText {
    let summary = match run.target.number() == Some(number) {
        true => "The pull request or its base has changed, and is being read again.".into(),
        false => format!("This commit is also the head of #{number}, which must pass too."),
    };
    without_report("Reviewing", summary)
}

pub fn superseded() -> CheckText {
    let summary = "The pull request has moved on, was retargeted or was closed, so no verdict stands for this commit.";
    without_report("Superseded", summary)
}

/// The title and the message of an annotation. GitHub refuses an empty message, so it ends with a space.
pub fn annotation(finding: &ReportedFinding) -> (String, String) {
    let fix = finding.suggested_fix.as_deref().map(|fix| format!("\n\nFix: {}", clean(fix))).unwrap_or_default();
    let remark = if finding.status.stands() { "" } else { ", not blocking" };
    (format!("{} {}{remark}", finding.id, severity(finding)), format!("{}{fix} ", clean(&finding.description)))
}

/// The report as one line of JSON, so that no text in it can close the code block. To fit, it loses files first and
/// blockers last. The summary and its cost are left out, since they arrive later and would need a second write.
fn json_that_fits(report: &Report, progress: &Progress) -> String {
    let mut report = Report { summary: None, ..report.clone() };
    if let (Some(note), Some(published)) = (&mut report.run, &progress.facts) {
        let cost = published.cost;
        (note.model_calls, note.dollars) = (cost.calls, cost.dollars());
        (note.input_tokens, note.output_tokens) = (cost.input_tokens, cost.output_tokens);
    }
    let whole = Omitted { findings: report.findings.len(), files: report.files.len() };
    loop {
        let json = serde_json::to_string(&report).unwrap_or_default().replace('<', "\\u003c").replace('@', "\\u0040");
        if json.len() <= REPORT_BYTES {
            return json;
        }
        report.files.sort_by_key(|file| std::cmp::Reverse(file.status));
        let details: usize = report.reasons.iter().map(|reason| reason.because.len()).sum();
        match (report.files.len(), report.findings.len()) {
            (files @ 1.., _) => report.files.truncate(files * 3 / 4),
            _ if report.brief.is_some() => report.brief = None,
            _ if report.lapsed.len() + report.ways_forward.len() > MOST_NOTES => {
                report.lapsed.truncate(MOST_NOTES / 2);
                report.ways_forward.truncate(MOST_NOTES / 2);
            }
            _ if details > 0 => {
                report.reasons.iter_mut().for_each(|reason| reason.because.truncate(reason.because.len() / 2))
            }
            (_, findings @ 1..) => report.findings.truncate(findings * 3 / 4),
            _ if report.reviewers.is_empty() => drop(report.reasons.pop()),
            _ => report.reviewers.clear(),
        }
        report.omitted =
            Some(Omitted { findings: whole.findings - report.findings.len(), files: whole.files - report.files.len() });
    }
}
