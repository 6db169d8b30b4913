//! The end of a blocked or held check: the ways forward, and last those that need the operator's credentials.

use gavel_records::{Run, SERVER};
use gavel_verdict::{Code, FileStatus, Report, Status, Verdict};

use super::escape::code;
use crate::wording::{first_standing, has};

const MOST_WAYS: usize = 30;

/// Empty, or whole paragraphs.
pub(super) fn ways_forward(run: &Run, report: &Report, is_review: bool) -> String {
    let mut ways: Vec<_> = report.ways_forward.iter().take(MOST_WAYS).map(|way| format!("- {}\n", way.text)).collect();
    let commands = if is_review { Vec::new() } else { operator_commands(run, report) };
    if !commands.is_empty() {
        let access = if run.stack.as_deref() == Some(SERVER) { "on its server" } else { "with AWS credentials" };
        ways.push(format!("- Gavel's operator, {access}, can run:\n{}", commands.concat()));
    }
    if ways.is_empty() { String::new() } else { format!("#### Ways forward\n\n{}\n", ways.concat()) }
}

fn operator_commands(run: &Run, report: &Report) -> Vec<String> {
    let Some(stack) = run.stack.as_ref().filter(|_| run.target.number().is_some() && !run.is_placeholder) else {
        return Vec::new();
    };
    let can_vouch = report.files.iter().any(|file| file.status == FileStatus::Unread && file.reason.is_some());
    let is_disputed = report.findings_that_are(Status::Disputed).next().is_some();
    let commands = [
        first_standing(report).map(|id| format!("waive {id} \"REASON\"")),
        has(report, Code::SpecApproval).then(|| "approve spec".into()),
        has(report, Code::PlanApproval).then(|| "approve plan".into()),
        (has(report, Code::PullApproval)
            || has(report, Code::TooFewApprovals)
            || (can_vouch && has(report, Code::UnreadFile) && !has(report, Code::BudgetSpent)))
        .then(|| "approve".into()),
        (report.verdict == Verdict::Hold && !is_disputed).then(|| "override \"REASON\"".into()),
    ];
    let place = if stack == SERVER { "--server".into() } else { format!("--stack {stack}") };
    let line = |command| format!("  - {}\n", code(&format!("gavel {command} --run {} {place}", run.id)));
    commands.into_iter().flatten().map(line).collect()
}
