//! An admin's override of a hold. While a model is down it also ends the wait, so that a hotfix needn't sit out the
//! run's deadline.

use std::time::Duration;

use gavel_memory::Waivers;
use gavel_pipeline::Failure;
use gavel_records::{FailedCall, Halt, NotDone, Override, Plan, Planned, Progress, Pull, Run};
use gavel_status::RunStatus;
use gavel_verdict::{About, Act, Facts, Reason, Report, Status, Verdict};

use crate::Dispatch;
use crate::commands::answer::Done;
use crate::commands::execute::CommandContext;
use crate::commands::waive::{CHANGED, UNFINISHED, facts, record};
use crate::context::push_new;

const STOPPED: &str = "The review is stopped, and any blocker that is already known still stands.";
/// After this long an admin may stop a review in which no call has failed, since a provider that is down may just hang.
const PATIENCE: Duration = Duration::from_mins(2);

pub fn overridden(act: &Act) -> String {
    format!("The hold on this head is overridden by {}. A new push ends the override.", act.by())
}

impl Dispatch {
    pub(crate) async fn lift_hold(&self, asked: &CommandContext<'_>) -> Done {
        let &CommandContext { run, pull, .. } = asked;
        let RunStatus { progress, report } = RunStatus::of(&self.table, run).await?;
        let (facts, planned) = (facts(&self.table, run).await?, Planned::find(&self.table, &run.id).await?);
        let parts = match (&facts, &planned) {
            (Some(facts), _) => facts.parts.clone(),
            (None, Some(planned)) => self.table.load::<Plan>(&planned.plan).await?.parts,
            (None, None) => Vec::new(),
        };
        let act = self.decision(asked, &parts, About::Override).await?;
        let report = match (report, &facts) {
            (Some(report), Some(facts)) if report.findings.iter().any(|finding| finding.status.stands()) => {
                Some(self.with_waivers(run, pull, facts.clone()).await?)
            }
            (report, _) => report,
        };
        match &report {
            None if !self.is_stuck(run, planned).await? => {
                return NotDone::refused(format!(
                    "{UNFINISHED}; it can be stopped once a model fails, or after two minutes"
                ));
            }
            None => {}
            Some(report) => require_liftable(report, &act)?,
        }
        if progress.halt.is_some_and(|halt| halt.stage.is_some()) {
            return NotDone::refused(
                "Gavel failed on this run and can't tell whether a blocker stands; retry it first",
            );
        }
        let still = match run.policy.counts_approvals() && !act.operator {
            true => " It does not stand in for the policy's `approvals`.",
            false => "",
        };
        let answer = overridden(&act) + still;
        let halt = Halt { stage: None, cause: format!("{} stopped the wait for it", act.who) };
        let (base_branch, merge_base) = (pull.base_branch.clone(), pull.merge_base.clone());
        let given = Override { head: run.head.clone(), base_branch, merge_base, act };
        if !record(&self.table, run, |pull| push_new(&mut pull.overrides, &given)).await? {
            return NotDone::refused(CHANGED);
        }
        if report.is_none() {
            // `aggregate` then seals the run with the answers and the earlier blockers that it has.
            Progress::halt(&self.table, &*self.queue, &run.id, halt).await?;
        }
        self.revise(Some(&run.id)).await?;
        Ok(if report.is_none() { format!("{answer} {STOPPED}") } else { answer })
    }

    /// A waiver in the same comment is on record before `aggregate` has applied it.
    async fn with_waivers(&self, run: &Run, pull: &Pull, mut facts: Facts) -> Result<Report, Failure> {
        Waivers::load(&self.table, &run.target, pull, &facts.findings).await?.apply(&mut facts.findings);
        Ok(Report::new(&facts, &run.policy))
    }

    /// True if the run waits in vain for its reviewers. A healthy review can't be cut short.
    async fn is_stuck(&self, run: &Run, planned: Option<Planned>) -> Result<bool, Failure> {
        let Some(planned) = planned else { return Ok(false) };
        Ok(self.table.now().since(planned.at) >= PATIENCE
            || !FailedCall::of_run(&self.table, &run.id).await?.is_empty())
    }
}

fn require_liftable(report: &Report, act: &Act) -> Result<(), NotDone> {
    match report.verdict {
        Verdict::Approve => NotDone::refused("there is no hold to lift"),
        Verdict::RequestChanges => NotDone::refused("an override never lifts a blocker; fix it or waive it"),
        Verdict::Hold if report.findings_that_are(Status::Disputed).next().is_some() => {
            NotDone::refused("an override never settles a dispute; fix the finding or waive it")
        }
        Verdict::Hold if !act.operator && !report.reasons.iter().any(Reason::yields_to_override) => {
            NotDone::refused("an override never stands in for the policy's `approvals`, or lifts a request for changes")
        }
        Verdict::Hold => Ok(()),
    }
}
