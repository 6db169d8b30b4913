//! An admin's override of a hold. While a model is down it also ends the wait, so that a hotfix needn't sit out the
//! run's deadline.

use std::time::Duration;

use gavel_memory::Waivers;
use gavel_pipeline::Failure;
use gavel_records::{FailedCall, Halt, Override, Plan, Planned, Progress, Pull, Run};
use gavel_status::RunStatus;
use gavel_verdict::{Act, Facts, Part, Report, Status, Verdict};

use crate::Dispatch;
use crate::commands::answer::Answer;
use crate::commands::waive::{CHANGED, NARROWED, UNFINISHED, facts, record};
use crate::context::push_new;

const STOPPED: &str = "The review is stopped, and any blocker that is already known still stands.";
/// A provider that is down may hang without failing.
const PATIENCE: Duration = Duration::from_mins(2);

pub fn overridden(act: &Act) -> String {
    format!("The hold on this head is overridden by {}. A new push ends the override.", act.by())
}

impl Dispatch {
    pub(crate) async fn lift_hold(&self, run: &Run, pull: &Pull, act: Act) -> Result<Answer, Failure> {
        let RunStatus { progress, report } = RunStatus::of(&self.table, run).await?;
        let facts = facts(&self.table, run).await?;
        let report = match (report, &facts) {
            (Some(report), Some(facts)) if report.findings.iter().any(|finding| finding.status.stands()) => {
                Some(self.with_waivers(run, pull, facts.clone()).await?)
            }
            (report, _) => report,
        };
        let parts = match &report {
            None => match self.stuck_parts(run).await? {
                Some(parts) => parts,
                None => {
                    return Ok(Err(format!(
                        "{UNFINISHED}; it can be stopped once a model fails, or after two minutes"
                    )));
                }
            },
            Some(report) if report.verdict == Verdict::Approve => return Ok(Err("there is no hold to lift".into())),
            Some(report) if report.verdict == Verdict::RequestChanges => {
                return Ok(Err("an override never lifts a blocker; fix it or waive it".into()));
            }
            Some(report) if report.findings_that_are(Status::Disputed).next().is_some() => {
                return Ok(Err("an override never settles a dispute; fix the finding or waive it".into()));
            }
            Some(_) => facts.map(|facts| facts.parts).unwrap_or_default(),
        };
        if progress.halt.is_some_and(|halt| halt.stage.is_some()) {
            return Ok(Err("Gavel failed on this run and can't tell whether a blocker stands; retry it first".into()));
        }
        if !run.policy.permits_for_all(&act, &parts, &run.base_branch) {
            return Ok(Err(NARROWED.into()));
        }
        let answer = overridden(&act);
        let halt = Halt { stage: None, cause: format!("{} stopped the wait for it", act.who) };
        let (base_branch, merge_base) = (pull.base_branch.clone(), pull.merge_base.clone());
        let given = Override { head: run.head.clone(), base_branch, merge_base, act };
        if !record(&self.table, run, |pull| push_new(&mut pull.overrides, &given)).await? {
            return Ok(Err(CHANGED.into()));
        }
        if report.is_some() {
            return Ok(Ok(answer));
        }
        // `aggregate` then seals the run with the answers and the earlier blockers that it has.
        Progress::halt(&self.table, &*self.queue, &run.id, halt).await.map(|()| Ok(format!("{answer} {STOPPED}")))
    }

    /// A waiver in the same comment is on record before `aggregate` has applied it.
    async fn with_waivers(&self, run: &Run, pull: &Pull, mut facts: Facts) -> Result<Report, Failure> {
        Waivers::load(&self.table, &run.target, pull, &facts.findings).await?.apply(&mut facts.findings);
        Ok(Report::new(&facts, &run.policy))
    }

    /// The files of a run that waits in vain for its reviewers. A healthy review can't be cut short.
    async fn stuck_parts(&self, run: &Run) -> Result<Option<Vec<Part>>, Failure> {
        let Some(planned) = Planned::find(&self.table, &run.id).await? else { return Ok(None) };
        if self.table.now().since(planned.at) < PATIENCE && FailedCall::of_run(&self.table, &run.id).await?.is_empty() {
            return Ok(None);
        }
        Ok(Some(self.table.load::<Plan>(&planned.plan).await?.parts))
    }
}
