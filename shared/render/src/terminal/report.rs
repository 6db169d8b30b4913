//! A report for a terminal: the verdict and the next step first, then the findings, then the rest.

use gavel_verdict::{
    Code, FileStatus, Policy, Reason, Report, ReportedFinding, ReportedReviewer, RunNote, Status, Verdict, count,
};

use super::page::{Page, Tone};
use crate::wording::{self, Medium, replace_with};

/// Longer lists are cut. `--json` and `gavel explain` show them whole.
const MOST_LISTED: usize = 20;
const BRIEF_COLUMNS: usize = 80;

pub fn tone(verdict: Verdict) -> Tone {
    match verdict {
        Verdict::Approve => Tone::Good,
        Verdict::Hold => Tone::Wary,
        Verdict::RequestChanges => Tone::Bad,
    }
}

pub fn report(page: &mut Page, report: &Report) {
    headline(page, report);
    wording::person(report).iter().for_each(|(label, line)| _ = page.labelled(Tone::Strong, label, line));
    by_status(page, report, |page, one| match one.status {
        Status::Fixed | Status::Waived => settled(page, one),
        _ => finding(page, one),
    });
    report.brief.iter().for_each(|brief| super::brief::brief(page, brief));
    let is_not_yet_shown = |reason: &&Reason| {
        let is_about_findings =
            matches!(reason.code, Code::BlockingFinding | Code::UnverifiedFinding | Code::DisputedFinding);
        let is_headline = reason.because.is_empty() && report.reasons.first() == Some(reason);
        !(reason.implied || is_about_findings || is_headline)
    };
    reasons(page, report.reasons.iter().filter(is_not_yet_shown), MOST_LISTED);
    panel(page, &report.reviewers);
    files(page, report);
    list(page, "Not counted", report.lapsed.iter());
    list(page, "Ways forward", report.ways_forward.iter().map(|way| &way.text));
}

fn list<'a>(page: &mut Page, title: &str, items: impl Iterator<Item = &'a String>) {
    for (index, item) in items.take(MOST_LISTED).enumerate() {
        if index == 0 {
            page.end().line(Tone::Strong, title);
        }
        page.labelled(Tone::Faint, "  -", item);
    }
}

/// For a run in the local store, which can be explained, disputed and waived.
pub fn stored_report(page: &mut Page, report: &Report, policy: &Policy) {
    self::report(page, report);
    let Some(run) = &report.run else { return };
    page.end().line(Tone::Faint, bill(run));
    page.line(Tone::Faint, format!("Raw answers: gavel explain {}", run.id));
    // A coding agent pastes what it is shown, and a waiver is a person's word.
    if let Some(open) = report.findings.iter().find(|finding| policy.appeals && finding.is_open_to_appeal()) {
        page.line(Tone::Faint, format!("If a finding is wrong: gavel dispute {} \"REASON\" --run {}", open.id, run.id));
    } else if let Some(id) = wording::first_standing(report) {
        page.line(Tone::Faint, format!("If {id} is wrong, only a person may set it aside: see gavel waive --help"));
    }
}

pub fn bill(run: &RunNote) -> String {
    let calls = count(run.model_calls as usize, "model call");
    let spent = match (run.model_calls, run.dollars) {
        (0, _) => String::new(),
        (_, Some(dollars)) => format!(", ${dollars:.4}"),
        (_, None) => format!(", {} tokens in and {} out", run.input_tokens, run.output_tokens),
    };
    format!("Round {}, {calls}{spent}", run.round)
}

pub fn headline(page: &mut Page, report: &Report) {
    let (verdict, why) = wording::headline(report);
    page.labelled(tone(report.verdict), &format!("{verdict}:"), why);
    if let Some(part) = &report.partial {
        page.labelled(Tone::Wary, "Partial:", format!("this covers {part}, and settles nothing about the rest."));
    }
    page.labelled(Tone::Strong, "Next:", wording::next_step(report, Medium::Terminal));
    if let Some(hint) = wording::threshold_hint(report) {
        page.line(Tone::Faint, hint);
    }
    if let Some(summary) = &report.summary {
        page.end().labelled(Tone::Faint, "Summary:", summary);
    }
}

/// Every finding in full, settled or not.
pub fn findings(page: &mut Page, report: &Report) {
    by_status(page, report, finding);
}

fn by_status(page: &mut Page, report: &Report, draw: fn(&mut Page, &ReportedFinding)) {
    for &status in Status::ALL {
        let title = match status {
            Status::Blocking => "Blocking",
            Status::Unverified => "Unverified",
            Status::Disputed => wording::REFUTED,
            Status::Waived => "Waived",
            Status::Withdrawn => "Withdrawn",
            Status::Suggestion => "Suggestions",
            Status::OutOfScope => "Out of scope",
            Status::Fixed => "Fixed",
        };
        for (index, one) in report.findings_that_are(status).enumerate() {
            if index == 0 {
                page.end().line(Tone::Strong, title);
            } else if status != Status::Fixed {
                page.end();
            }
            draw(page, one);
        }
    }
}

/// A finding that an earlier report showed in full, and that needs nothing more.
fn settled(page: &mut Page, finding: &ReportedFinding) {
    let place = finding.path.as_ref().map(|path| format!(" {path}")).unwrap_or_default();
    let first = finding.description.lines().next().unwrap_or_default();
    page.put(Tone::Strong, format!("  {} {}{place}:", finding.id, wording::severity(finding)));
    page.line(Tone::Plain, format!(" {}", console::truncate_str(first, BRIEF_COLUMNS, "...")));
    waiver(page, finding);
}

fn waiver(page: &mut Page, finding: &ReportedFinding) {
    if let Some(act) = &finding.waiver {
        page.labelled(Tone::Strong, "    Waived by", format!("{}, {}: {}", act.by(), act.when, act.why));
    }
}

fn finding(page: &mut Page, finding: &ReportedFinding) {
    let tone = if finding.status.stands() { Tone::Bad } else { Tone::Strong };
    page.put(tone, format!("  {} {}", finding.id, wording::severity(finding)));
    if let Some(path) = &finding.path {
        let line = finding.line.map(|line| format!(":{line}")).unwrap_or_default();
        page.put(Tone::Strong, format!(" {path}{line}{}", if finding.old_side { " (old side)" } else { "" }));
    }
    page.line(Tone::Faint, format!(" ({})", wording::origin(finding, str::to_owned, str::to_owned)));
    for line in finding.quote.iter().flat_map(|quote| quote.lines()) {
        page.line(Tone::Faint, format!("    > {line}"));
    }
    if let Some(new) = &finding.replacement {
        let quoted = finding.quote.as_deref().unwrap_or_default().trim().lines().count();
        if quoted > (new.from_line..=new.to_line).count() {
            page.line(Tone::Faint, format!("    {}", replace_with(new)));
        }
        for line in new.new_text.lines() {
            page.line(Tone::Good, format!("    + {line}"));
        }
    }
    page.labelled(Tone::Plain, "   ", &finding.description);
    let note = if finding.is_unverified() { "    Unverified:" } else { "    Note:" };
    let fix = finding
        .suggested_fix
        .clone()
        .filter(|_| !matches!(finding.status, Status::Fixed | Status::Waived | Status::Withdrawn));
    for (label, text) in [("    Fix:", &fix), (note, &finding.note)] {
        text.iter().for_each(|text| _ = page.labelled(Tone::Strong, label, text));
    }
    waiver(page, finding);
    finding.appeal.iter().for_each(|appeal| super::appeal::appeal(page, appeal));
}

/// Shows at most `most` details under each reason.
pub fn reasons<'a>(page: &mut Page, reasons: impl IntoIterator<Item = &'a Reason>, most: usize) {
    for (index, reason) in reasons.into_iter().enumerate() {
        if index == 0 {
            page.end().line(Tone::Strong, "Why");
        }
        tree(page, reason, 2, most);
    }
}

fn tree(page: &mut Page, reason: &Reason, indent: usize, most: usize) {
    page.labelled(Tone::Faint, &format!("{:indent$}-", ""), &reason.message);
    reason.because.iter().take(most).for_each(|detail| tree(page, detail, indent + 2, most));
    if reason.because.len() > most {
        page.line(Tone::Faint, format!("{:indent$}  and {} more", "", reason.because.len() - most));
    }
}

pub fn panel(page: &mut Page, reviewers: &[ReportedReviewer]) {
    if !reviewers.is_empty() {
        page.end().line(Tone::Strong, "Reviewers");
    }
    for reviewer in reviewers {
        let models =
            if reviewer.models.is_empty() { String::new() } else { format!(" ({})", reviewer.models.join(", ")) };
        let tone = if reviewer.overruled { Tone::Wary } else { Tone::Plain };
        page.line(tone, format!("  The {} reviewer{models} {}.", reviewer.name, reviewer.conclusion()));
    }
}

fn files(page: &mut Page, report: &Report) {
    let with = |status| report.files.iter().filter(move |file| file.status == status);
    let counts = FileStatus::ALL.iter().map(|&status| (with(status).count(), status)).filter(|(files, _)| *files > 0);
    let counts: Vec<_> = counts.map(|(files, status)| format!("{files} {status}")).collect();
    if !counts.is_empty() {
        page.end().labelled(Tone::Strong, "Files:", counts.join(", "));
    }
    let not_read = || with(FileStatus::Vouched).chain(with(FileStatus::Exempt));
    for file in not_read().take(MOST_LISTED) {
        page.line(Tone::Plain, format!("  {}: {}", file.path, file.reason.as_deref().unwrap_or("exempt")));
    }
    if let Some(more) = not_read().count().checked_sub(MOST_LISTED).filter(|more| *more > 0) {
        page.line(Tone::Faint, format!("  and {more} more"));
    }
    report.without_look_ups.iter().for_each(|why| _ = page.labelled(Tone::Wary, wording::WITHOUT_LOOK_UPS, why));
    if let Some(omitted) = report.omitted {
        let (findings, files) = (count(omitted.findings, "finding"), count(omitted.files, "file"));
        page.line(Tone::Wary, format!("{findings} and {files} did not fit on the check."));
    }
}

/// Shows text from a model or a file behind a margin, so that nobody takes it for Gavel's own.
pub fn raw(page: &mut Page, text: &str) {
    text.lines().for_each(|line| _ = page.put(Tone::Faint, "    | ").line(Tone::Plain, line));
}
