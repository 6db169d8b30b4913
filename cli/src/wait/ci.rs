//! The checks besides Gavel's that a pull request's base branch requires.

use gavel_github::{Pull, Repo, RequiredCheck};
use gavel_pipeline::Failure;
use gavel_records::{ADVISORY_CHECK, GATE_CHECK, SHADOW_CHECK};
use gavel_verdict::{Code, Next, Reason, Report, Verdict, count};

/// The names of the required checks, by where each stands.
#[derive(Default)]
pub struct Ci {
    pub passed: Vec<String>,
    pub failed: Vec<String>,
    /// Running, or not started.
    pub pending: Vec<String>,
}

impl Ci {
    pub async fn of(repo: &Repo, pull: &Pull) -> Result<Self, Failure> {
        let (mut ci, mut statuses) = (Self::default(), None);
        let mut required = repo.branch_rules(pull.stack_base.as_ref().unwrap_or(&pull.base.branch)).await?;
        required.retain(|check| ![GATE_CHECK, ADVISORY_CHECK, SHADOW_CHECK].contains(&check.context.as_str()));
        for RequiredCheck { context, integration_id } in required {
            let app = integration_id.and_then(|id| u64::try_from(id).ok());
            let passes = match repo.check_runs(&pull.head.sha, &context, app).await?.first() {
                Some(newest) => newest.passes(),
                None => {
                    if statuses.is_none() {
                        statuses = Some(repo.statuses(&pull.head.sha).await?);
                    }
                    let newest = statuses.iter().flatten().find(|status| status.context == context);
                    newest.filter(|status| status.state != "pending").map(|status| status.state == "success")
                }
            };
            match passes {
                Some(true) => ci.passed.push(context),
                Some(false) => ci.failed.push(context),
                None => ci.pending.push(context),
            }
        }
        Ok(ci)
    }

    /// Turns Gavel's pass into rework on the checks that failed.
    pub fn with_failures(self, report: Report) -> Report {
        let message = format!("Gavel passed this, but {} failed", count(self.failed.len(), "required check"));
        let reasons = vec![Reason::new(Code::FailedCheck, message).because(self.failed)];
        Report { verdict: Verdict::RequestChanges, next: Next::Rework, reasons, ..report }
    }
}
