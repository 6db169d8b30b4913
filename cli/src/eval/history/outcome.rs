//! What the review of one past change would have done, held against the lines that its fix touched.

use gavel_change::Change;
use gavel_local::Commit;
use gavel_redact::mask;
use gavel_verdict::{FastTrack, Reason, Report, ReportedFinding, Severity, Status};
use serde::Serialize;

use super::draw::Past;
use crate::eval::score::gap;

#[derive(Serialize)]
pub struct Named {
    pub commit: String,
    pub date: String,
    pub subject: String,
}

#[derive(Serialize)]
pub struct Outcome {
    #[serde(flatten)]
    pub change: Named,
    /// `null` for an ordinary change.
    pub fix: Option<Named>,
    /// `null` unless a reviewer failed to answer, or a file went unread.
    pub not_read_because: Option<String>,
    /// The laxest threshold at which it is stopped. For a bad change only a finding at the fix counts.
    pub stopped_up_to: Option<Severity>,
    pub findings: Vec<Found>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fast_track: Option<FastTrack>,
    /// `null` when a model has no price.
    pub dollars: Option<f64>,
}

#[derive(Serialize)]
pub struct Found {
    #[serde(flatten)]
    pub finding: ReportedFinding,
    pub at_fix: bool,
}

impl From<&Commit> for Named {
    fn from(commit: &Commit) -> Self {
        Self { commit: commit.id.clone(), date: commit.date.clone(), subject: mask(commit.subject()).into() }
    }
}

impl Outcome {
    /// `report` is from a review at the lowest threshold.
    pub fn of(past: &Past, report: Report, fast_track: Option<FastTrack>, slack: u32) -> Self {
        let is_at_fix = |finding: &ReportedFinding| {
            let (Some(path), Some(line)) = (&finding.path, new_line(&past.change, finding)) else { return false };
            let near = (path.clone(), line.saturating_sub(slack))..=(path.clone(), line.saturating_add(slack));
            !finding.is_unverified() && past.fix.as_ref().is_some_and(|fix| fix.lines.range(near).next().is_some())
        };
        let not_read_because = gap(&report).map(with_causes);
        let findings: Vec<_> =
            report.findings.into_iter().map(|finding| Found { at_fix: is_at_fix(&finding), finding }).collect();
        let counts = |found: &&Found| found.finding.status == Status::Blocking && (found.at_fix || past.fix.is_none());
        let severities = findings.iter().filter(counts).map(|found| found.finding.severity);
        Self {
            change: past.commit.into(),
            fix: past.fix.as_ref().map(|fix| fix.commit.into()),
            not_read_because,
            // A finding of unknown severity blocks at any threshold.
            stopped_up_to: severities.map(|severity| severity.unwrap_or(Severity::Critical)).max(),
            findings,
            fast_track,
            dollars: report.run.and_then(|run| run.dollars),
        }
    }
}

fn with_causes(reason: &Reason) -> String {
    let chain = std::iter::successors(Some(reason), |reason| reason.because.first());
    Vec::from_iter(chain.map(|reason| reason.message.as_str())).join(": ")
}

/// A removed line counts as the line that took its place.
fn new_line(change: &Change, finding: &ReportedFinding) -> Option<u32> {
    if !finding.old_side {
        return finding.line;
    }
    let file = change.files.iter().find(|file| finding.path.as_ref() == Some(&file.path))?;
    let mut lines = file.hunks().iter().flat_map(|hunk| hunk.numbered());
    lines.find(|(old, ..)| Some(*old) == finding.line).map(|(_, new, _)| new)
}
