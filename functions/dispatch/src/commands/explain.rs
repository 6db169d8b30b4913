//! `/gavel explain`: the reasons for the verdict, and each reviewer's vote.

use gavel_pipeline::Failure;
use gavel_records::Run;
use gavel_status::RunStatus;
use gavel_verdict::Reason;

use crate::Dispatch;

const EXPLAINED_REASONS: usize = 60;

impl Dispatch {
    pub(crate) async fn explain(&self, run: &Run) -> Result<String, Failure> {
        let Some(report) = RunStatus::of(&self.table, run).await?.report else {
            return Ok("The review of this head has not finished.".into());
        };
        fn told(reason: &Reason) -> String {
            let details: Vec<_> = reason.because.iter().take(EXPLAINED_REASONS).map(told).collect();
            if details.is_empty() {
                reason.message.clone()
            } else {
                format!("{} ({})", reason.message, details.join("; "))
            }
        }
        let head = format!("The verdict is `{}`, and next is `{}`.", report.verdict, report.next);
        let reasons = report.reasons.iter().map(|reason| format!("`{}`: {}", reason.code, told(reason)));
        let votes = report.reviewers.iter().map(|one| format!("The {} reviewer {}.", one.name, one.conclusion()));
        let more = format!("`gavel explain {}` shows each raw answer.", run.id);
        Ok([head].into_iter().chain(reasons).chain(votes).chain([more]).collect::<Vec<_>>().join("\n\n"))
    }
}
