//! A trial's result: each change with its findings, then what each threshold would have stopped.

use gavel_verdict::{Severity, count};
use serde::Serialize;

use super::fast_track::Skipped;
use super::outcome::{Found, Named, Outcome};
use crate::eval::measure::Share;
use crate::output::{Page, Tone};

const THRESHOLDS: [Severity; 4] = [Severity::Low, Severity::Medium, Severity::High, Severity::Critical];
const SHORT_ID: usize = 9;

#[derive(Serialize)]
pub struct Results {
    thresholds: Vec<Stopped>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fast_track: Option<Skipped>,
    /// What the answers cost, whenever they were paid for. `null` when a model has no price.
    dollars: Option<f64>,
    changes: Vec<Outcome>,
}

#[derive(Serialize)]
struct Stopped {
    threshold: Severity,
    bad: Share,
    ordinary: Share,
}

impl Results {
    pub fn of(changes: Vec<Outcome>) -> Self {
        let stopped = |threshold, is_bad| {
            let counted =
                changes.iter().filter(|change| change.not_read_because.is_none() && change.fix.is_some() == is_bad);
            Share::among(counted.map(|change| change.stopped_up_to >= Some(threshold)))
        };
        let row = |threshold| Stopped { threshold, bad: stopped(threshold, true), ordinary: stopped(threshold, false) };
        let dollars = changes.iter().map(|change| change.dollars).sum();
        Self { thresholds: THRESHOLDS.map(row).into(), fast_track: Skipped::among(&changes), dollars, changes }
    }

    pub fn draw(&self, page: &mut Page) {
        for (title, is_bad) in [("Changes that were later reverted or blamed", true), ("Ordinary changes", false)] {
            let mut changes = self.changes.iter().filter(|change| change.fix.is_some() == is_bad).peekable();
            if changes.peek().is_some() {
                page.line(Tone::Strong, title);
                changes.for_each(|change| draw_change(page, change));
                page.end();
            }
        }
        page.line(
            Tone::Strong,
            format!("{:<11}{:<34}Ordinary changes stopped", "Threshold", "Bad changes stopped at the fix"),
        );
        for Stopped { threshold, bad, ordinary } in &self.thresholds {
            page.line(Tone::Plain, format!("{:<11}{:<34}{ordinary}", threshold.to_string(), bad.to_string()));
        }
        self.fast_track.iter().for_each(|skipped| skipped.draw(page, &self.changes));
        page.end().line(
            Tone::Faint,
            "95% intervals are in brackets. An ordinary change may hold a real bug: read its findings.",
        );
        let unread = self.changes.iter().filter(|change| change.not_read_because.is_some()).count();
        if unread > 0 {
            page.line(Tone::Wary, format!("Not counted: {} that could not be fully read.", count(unread, "change")));
        }
        if let Some(dollars) = self.dollars {
            page.line(Tone::Faint, format!("The answers cost ${dollars:.2}."));
        }
    }
}

fn draw_change(page: &mut Page, outcome: &Outcome) {
    let is_bad = outcome.fix.is_some();
    let (tone, result) = match (&outcome.not_read_because, outcome.stopped_up_to) {
        (Some(why), _) => (Tone::Wary, format!("not fully read: {why}")),
        (_, Some(severity)) if is_bad => (Tone::Good, format!("caught, {severity}")),
        (_, Some(severity)) => (Tone::Wary, format!("stopped, {severity}")),
        _ if is_bad => (Tone::Bad, "missed".into()),
        _ => (Tone::Good, "passed".into()),
    };
    page.put(Tone::Plain, format!("  {}: ", named(&outcome.change))).line(tone, result);
    if let Some(fix) = &outcome.fix {
        page.line(Tone::Faint, format!("    fixed by {}", named(fix)));
    }
    for Found { finding, at_fix } in &outcome.findings {
        let severity = finding.severity.map_or("unknown".into(), |severity| severity.to_string());
        let line = finding.line.map(|line| format!(":{line}")).unwrap_or_default();
        let remark = if *at_fix { ", at the fix" } else { "" };
        let path = finding.path.as_deref().unwrap_or("no file");
        page.line(Tone::Plain, format!("    {severity} {path}{line} ({}{remark})", finding.status));
        page.labelled(Tone::Plain, "     ", &finding.description);
    }
}

pub fn named(Named { commit, date, subject }: &Named) -> String {
    format!("{} {date} {subject}", &commit[..SHORT_ID])
}
