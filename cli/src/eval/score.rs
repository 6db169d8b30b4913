//! Holds reports against labels. A match is by location alone: nobody compares what the two say.

use gavel_verdict::{Code, Reason, Report, ReportedFinding, Status, Verdict, count};
use serde::Serialize;

use super::labels::{Label, Labels};
use super::measure::{Estimate, Share, mean};
use crate::output::{Page, Tone};

#[derive(Serialize)]
pub struct Scored {
    name: String,
    /// Its accepted labels. A change with any is bad.
    faults: usize,
    blocking: Matches,
    all: Matches,
    report: Report,
}

#[derive(Clone, Copy, Serialize)]
struct Matches {
    findings: usize,
    at_faults: usize,
    /// At a rejected label, and at no accepted one.
    at_rejected: usize,
    faults_found: usize,
}

impl Scored {
    pub fn of(name: &str, labels: &Labels, report: Report, slack: u32) -> Self {
        let matches = |findings: Vec<&ReportedFinding>| {
            // The place of a finding whose evidence failed is only its reviewer's word.
            let is_at =
                |label: &Label, finding: &ReportedFinding| !finding.is_unverified() && label.is_at(finding, slack);
            let at_any = |labels: &[Label], finding| labels.iter().any(|label| is_at(label, finding));
            let (right, others): (Vec<_>, Vec<_>) =
                findings.iter().copied().partition(|one| at_any(&labels.accepted, one));
            Matches {
                findings: findings.len(),
                at_faults: right.len(),
                at_rejected: others.into_iter().filter(|one| at_any(&labels.rejected, one)).count(),
                faults_found: labels.accepted.iter().filter(|label| right.iter().any(|one| is_at(label, one))).count(),
            }
        };
        let blocking = matches(report.findings_that_are(Status::Blocking).collect());
        let all = matches(report.findings.iter().collect());
        Self { name: name.into(), faults: labels.accepted.len(), blocking, all, report }
    }
}

/// True if some reviewer failed to answer, or the change was not read to the end.
pub fn gap(report: &Report) -> Option<&Reason> {
    let is_gap = |code| matches!(code, Code::QuorumNotMet | Code::UnreadFile | Code::Failure | Code::OverLimit);
    report.reasons.iter().find(|reason| is_gap(reason.code) && !reason.implied)
}

#[derive(Serialize)]
struct Accuracy {
    precision: Share,
    recall: Share,
    at_rejected: Share,
}

#[derive(Serialize)]
pub struct Scores {
    blocking: Accuracy,
    all: Accuracy,
    bad_approved: Share,
    clean_blocked: Share,
    held: Share,
    incomplete: Share,
    overruled: Share,
    unverified: Share,
    /// `null` when a model has no price.
    dollars_per_change: Option<Estimate>,
    tokens_per_change: Estimate,
    changes: Vec<Scored>,
}

impl Scores {
    pub fn of(changes: Vec<Scored>) -> Self {
        let accuracy = |matches: fn(&Scored) -> Matches| Accuracy {
            precision: Share::by_change(changes.iter().map(matches).map(|one| (one.at_faults, one.findings))),
            recall: Share::by_change(changes.iter().map(|one| (matches(one).faults_found, one.faults))),
            at_rejected: Share::by_change(changes.iter().map(matches).map(|one| (one.at_rejected, one.findings))),
        };
        let reports = || changes.iter().map(|one| &one.report);
        let verdicts =
            |bad: bool| changes.iter().filter(move |one| (one.faults > 0) == bad).map(|one| one.report.verdict);
        let overruled = |report: &Report| {
            (report.overruled(), report.reviewers.iter().filter(|one| one.model_verdict.is_some()).count())
        };
        let unverified =
            |report: &Report| (report.findings.iter().filter(|one| one.is_unverified()).count(), report.findings.len());
        let dollars: Option<Vec<_>> = reports().map(|report| report.run.as_ref()?.dollars).collect();
        let tokens = reports()
            .map(|report| report.run.iter().map(|run| run.input_tokens as f64 + run.output_tokens as f64).sum());
        Self {
            blocking: accuracy(|one| one.blocking),
            all: accuracy(|one| one.all),
            bad_approved: Share::among(verdicts(true).map(|verdict| verdict == Verdict::Approve)),
            clean_blocked: Share::among(verdicts(false).map(|verdict| verdict == Verdict::RequestChanges)),
            held: Share::among(reports().map(|report| report.verdict == Verdict::Hold)),
            incomplete: Share::among(reports().map(|report| gap(report).is_some())),
            overruled: Share::by_change(reports().map(overruled)),
            unverified: Share::by_change(reports().map(unverified)),
            dollars_per_change: dollars.map(|dollars| mean(&dollars)),
            tokens_per_change: mean(&tokens.collect::<Vec<_>>()),
            changes,
        }
    }

    pub fn draw(&self, page: &mut Page) {
        let mut section = |title: &str, rows: &[(&str, String)]| {
            page.line(Tone::Strong, title);
            rows.iter().for_each(|(name, value)| _ = page.line(Tone::Plain, format!("  {name:<27}{value}")));
            page.end();
        };
        let shares = |rows: &[(&'static str, Share)]| {
            rows.iter().map(|(name, share)| (*name, share.to_string())).collect::<Vec<_>>()
        };
        for (title, one) in [("Blocking findings", &self.blocking), ("All findings", &self.all)] {
            section(
                title,
                &shares(&[
                    ("precision", one.precision),
                    ("recall", one.recall),
                    ("at a rejected label", one.at_rejected),
                ]),
            );
        }
        let verdicts = [
            ("bad changes approved", self.bad_approved),
            ("clean changes blocked", self.clean_blocked),
            ("changes held", self.held),
            ("changes not fully read", self.incomplete),
            ("model verdicts overruled", self.overruled),
            ("findings unverified", self.unverified),
        ];
        section("Verdicts", &shares(&verdicts));
        let dollars =
            self.dollars_per_change.map(|Estimate { value, low, high }| format!("{value:.4} ({low:.4} to {high:.4})"));
        let Estimate { value, low, high } = self.tokens_per_change;
        let costs = [
            ("dollars", dollars.unwrap_or_else(|| "unknown: a model has no price".into())),
            ("tokens", format!("{value:.0} ({low:.0} to {high:.0})")),
        ];
        section("Cost of a change", &costs);
        page.line(Tone::Faint, format!("{}, with 95% intervals in brackets.", count(self.changes.len(), "change")));
    }
}
