//! Picks from a report the findings that count as blockers.

use gavel_change::squash;
use gavel_records::{Run, scope};
use gavel_verdict::{Report, ReportedFinding, Status};

/// A finding that keeps its change from passing, or would if it were not fixed, waived or withdrawn.
#[derive(Clone, Debug, PartialEq)]
pub struct Blocker {
    pub(crate) key: BlockerKey,
    pub(crate) finding: ReportedFinding,
}

/// Names a blocker in any round and any pull request.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct BlockerKey {
    repository: String,
    path: Option<String>,
    principle: Option<String>,
    /// Its quote or, if it has none, its description.
    text: String,
}

impl Blocker {
    pub(crate) fn all_in(report: &Report, run: &Run) -> impl Iterator<Item = Self> {
        let could_block = |finding: &&ReportedFinding| {
            let threshold = run.policy.threshold_for(finding.path.as_slice(), &run.base_branch);
            let is_settled = matches!(finding.status, Status::Fixed | Status::Waived | Status::Withdrawn);
            finding.status.stands() || (is_settled && finding.severity.is_none_or(|severity| severity >= threshold))
        };
        report.findings.iter().filter(could_block).map(|finding| {
            let key = BlockerKey {
                repository: scope(&run.target.repository),
                path: finding.path.clone(),
                principle: finding.cited_principle.clone(),
                text: squash(finding.quote.as_ref().unwrap_or(&finding.description)),
            };
            Self { key, finding: finding.clone() }
        })
    }

    /// True if it was waived or withdrawn.
    pub(crate) fn is_dismissed(&self) -> bool {
        matches!(self.finding.status, Status::Waived | Status::Withdrawn)
    }
}
