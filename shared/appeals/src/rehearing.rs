//! A refutation ends when its code changes. Gavel then asks the judge again by itself, once the reviewers have said
//! that the finding is still there and before the run has a verdict, so that nobody has to dispute it twice.

use std::collections::BTreeMap;

use gavel_ledger::Recalled;
use gavel_memory::{Waivers, answered_keys, recall_planned};
use gavel_pipeline::{Envelope, Failure, Retention, RunId, Stage};
use gavel_records::{DisputeState, NotDone, Pull, Run, RunRulings, StoredLedger};
use gavel_verdict::{Deciders, Finding};

use crate::dispute::Waiter;
use crate::{Appeals, ReviewedChange};

impl Appeals<'_> {
    /// Puts the run's lapsed refutations before judges. It is called again as each judge finishes, and lets the run go
    /// on after the last.
    pub async fn rehear(&self, run: &Run) -> Result<(), Failure> {
        let Some(reviewed) = ReviewedChange::in_run(self.table, run).await? else {
            return self.end_rehearing(&run.id).await;
        };
        let (stored, _) = StoredLedger::read(self.table, &run.target).await?;
        let answered = answered_keys(reviewed.plan.remembered.iter().map(|old| &old.memo.opinion));
        let mut recalled = recall_planned(self.table, run, &reviewed.plan, &stored.ledger, &answered).await?;
        recalled.retain(|one| one.is_reported && one.could_block && !one.entry.disputes.is_empty());
        for Recalled { entry, .. } in &recalled {
            for (dispute, _) in self.disputes_of(run, entry).await? {
                self.record_ruling(dispute).await?;
            }
        }
        let findings: Vec<_> = recalled.iter().map(|one| (&one.entry, &one.finding)).collect();
        let rulings = self.check_rulings(run, &reviewed.change, &reviewed.plan.parts, &findings).await?;
        let mut findings: Vec<Finding> = recalled.iter().map(|one| one.finding.clone()).collect();
        rulings.apply(&mut findings);
        let pull = Pull::load(self.table, &run.target).await?;
        Waivers::of(&pull, recalled.iter().map(|one| &one.entry)).apply(&mut findings);
        let authorship = pull.authorship();
        let deciders = Deciders::new(&run.policy, &run.base_branch, &reviewed.plan.parts, &authorship);

        let mut lapsed: BTreeMap<_, Vec<&Finding>> = BTreeMap::new();
        for finding in findings.iter().filter(|finding| deciders.waiver(finding).is_none()) {
            if let Some(appeal) = finding.appeal.as_ref().filter(|appeal| appeal.has_lapsed()) {
                lapsed.entry((finding.id, &appeal.act)).or_default().push(finding);
            }
        }
        let mut is_waiting = false;
        for ((_, act), findings) in lapsed {
            match self.open(run, &reviewed, &findings, act.clone(), Waiter::Run).await {
                Ok(dispute) => match dispute.state {
                    DisputeState::Open => is_waiting = true,
                    // The judge finished just now, perhaps before this run had joined.
                    DisputeState::Answered(_) => return self.queue.send(&[RunRulings::rehearing(&run.id)]).await,
                    DisputeState::Failed(_) | DisputeState::Ruled(..) => {}
                },
                Err(NotDone::Refused(_)) => {}
                Err(NotDone::Failed(failure)) => return Err(failure),
            }
        }
        if is_waiting { Ok(()) } else { self.end_rehearing(&run.id).await }
    }

    /// A finding that has no new ruling by now blocks, and can be disputed.
    pub async fn end_rehearing(&self, run: &RunId) -> Result<(), Failure> {
        self.table.put(&RunRulings::reheard_key(run), &true, Retention::Source).await?;
        self.queue.send(&[Envelope::nudge(Stage::Aggregate, run)]).await
    }
}
