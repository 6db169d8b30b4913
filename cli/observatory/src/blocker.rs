//! Picks from a report the findings that count as blockers.

use gavel_records::{Run, scope};
use gavel_verdict::{Report, Reported, ReportedFinding, Status};

/// A finding that keeps its change from passing, or would if it were not fixed, waived or withdrawn.
#[derive(Clone, Debug, PartialEq)]
pub struct Blocker {
    /// Names it in any round and any pull request of its repository.
    pub(crate) key: (String, [String; 3]),
    pub(crate) finding: ReportedFinding,
}

impl Blocker {
    pub(crate) fn all_in(report: &Report, run: &Run) -> impl Iterator<Item = Self> {
        let could_block = |finding: &&ReportedFinding| {
            let threshold = run.policy.threshold_for(finding.path.as_slice(), &run.base_branch);
            let is_settled = matches!(finding.status, Status::Fixed | Status::Waived | Status::Withdrawn);
            finding.status.stands() || (is_settled && finding.severity.is_none_or(|severity| severity >= threshold))
        };
        report.findings.iter().filter(could_block).map(|finding| {
            let [path, quote, principle] =
                [&finding.path, &finding.quote, &finding.cited_principle].map(|text| text.clone().unwrap_or_default());
            let reported = Reported { path, quote, principle, ..Reported::bare(&finding.description) };
            let key = (scope(&run.target.repository), reported.sameness());
            Self { key, finding: finding.clone() }
        })
    }
}
