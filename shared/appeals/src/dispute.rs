//! Opens a dispute, or joins the one that the repository already has for that finding and that code.

use std::collections::BTreeSet;
use std::time::Duration;

use gavel_ledger::Entry;
use gavel_pipeline::{Failure, Retention};
use gavel_records::{
    AppealTask, Assignment, Dispute, DisputeState, Disputer, LOOK_UP_BYTES, NotDone, Origin, Progress, Run,
};
use gavel_verdict::{Act, Appeal, Facts, Finding, FindingId, Status, decide};

use crate::appeals::MOST_LOST;
use crate::shown::shown;
use crate::{Appeals, ReviewedChange};

/// A judge's task always ends within this time, so a dispute that is open for longer has lost its queue message.
const ABANDONED: Duration = Duration::from_hours(24);
/// Keeps a record small, however often its dispute is repeated.
const KEPT_WAITING: usize = 100;

/// Who is owed the ruling.
#[derive(Clone, Copy)]
pub(crate) enum Waiter<'a> {
    /// Someone at the command line.
    Terminal,
    Comment(&'a Disputer),
    /// The run itself, for a rehearing.
    Run,
}

impl Appeals<'_> {
    /// If the dispute that it returns is open, the judge's task has been sent.
    ///
    /// The caller of a local run must have its store's disputes to itself, since an open one is taken to be abandoned.
    pub async fn dispute(
        &self,
        run: &Run,
        id: FindingId,
        act: Act,
        disputer: Option<&Disputer>,
    ) -> Result<Dispute, NotDone> {
        let Some(published) = Progress::load(self.table, &run.id).await?.facts else {
            return NotDone::refused("the review of this head has not finished");
        };
        let facts: Facts = self.table.load(&published.facts).await?;
        let findings = disputable(&facts, run, id)?;
        let Some(reviewed) = ReviewedChange::in_run(self.table, run).await? else {
            return NotDone::refused("this head was not read, or was read too long ago; have it reviewed again first");
        };
        self.open(run, &reviewed, &findings, act, disputer.map_or(Waiter::Terminal, Waiter::Comment)).await
    }

    /// `findings` share one id. Those of them that have no ruling go before one judge.
    pub(crate) async fn open(
        &self,
        run: &Run,
        reviewed: &ReviewedChange,
        findings: &[&Finding],
        act: Act,
        waiter: Waiter<'_>,
    ) -> Result<Dispute, NotDone> {
        let is_unjudged = |finding: &&Finding| finding.appeal.as_ref().is_none_or(Appeal::has_lapsed);
        let lead = findings.iter().copied().find(is_unjudged).unwrap_or(findings[0]);
        let Some(entry) = self.entries(run).find(&lead.key).await? else {
            return NotDone::refused(format!("{} is no longer on record; have the change reviewed again", lead.id));
        };
        let earlier = self.disputes_of(run, &entry).await?;
        let on_this_code: Vec<_> = earlier.iter().filter(|(_, code)| *code == lead.code).map(|it| &it.0).collect();
        let has_lapsed = lead.appeal.as_ref().is_some_and(Appeal::has_lapsed);
        let is_final =
            |last: &&&Dispute| !has_lapsed || last.is_lost() || !matches!(last.state, DisputeState::Ruled(..));
        let last = on_this_code.last().filter(is_final);
        let is_started = last.is_some_and(|last| !matches!(last.state, DisputeState::Failed(_)));
        if !is_started && earlier.iter().filter(|(old, _)| old.is_lost()).count() >= MOST_LOST {
            let id = lead.id;
            return NotDone::refused(format!(
                "{id} has stood on {MOST_LOST} appeals, so only a fix or a waiver clears it now"
            ));
        }
        let name =
            last.map_or_else(|| format!("{}#{}#{:03}", lead.key, lead.code, on_this_code.len()), |it| it.name.clone());
        let judged: Vec<_> = findings.iter().copied().filter(|one| one.code == lead.code && is_unjudged(one)).collect();
        // Link the findings only to a new dispute. A judge who has already started was not given all of them.
        for finding in judged.iter().filter(|_| !is_started) {
            let about = (name.clone(), lead.code.clone());
            let add =
                |entry: &mut Entry| entry.disputes.extend((!entry.disputes.contains(&about)).then(|| about.clone()));
            self.entries(run).edit(&finding.key, add).await?;
        }
        let task = self.task(run, reviewed, &name, lead, &judged, &act);
        let new = Dispute {
            name,
            finding: Finding { appeal: None, waivers: Vec::new(), ..lead.clone() },
            act,
            run: run.id.clone(),
            task: self.table.save(&Assignment::Judge(task), Retention::Source).await?,
            opened: self.table.now(),
            paid_failures: 0,
            waiting: Vec::new(),
            waiting_runs: Vec::new(),
            state: DisputeState::Open,
        };
        Ok(self.open_or_join(run, new, waiter).await?)
    }

    fn task(
        &self,
        run: &Run,
        reviewed: &ReviewedChange,
        name: &str,
        lead: &Finding,
        all: &[&Finding],
        act: &Act,
    ) -> AppealTask {
        let reviewer = run.policy.panel().into_iter().find(|one| one.name == lead.reviewer).unwrap_or_default();
        let (models, effort) = self.judges.judge_for(reviewer);
        let descriptions: BTreeSet<&str> = all.iter().chain([&lead]).map(|one| &*one.reported.description).collect();
        let shown = shown(&reviewed.change, &reviewed.plan.parts, lead);
        AppealTask {
            dispute: name.into(),
            models,
            effort,
            look_up_bytes: if run.policy.look_ups { LOOK_UP_BYTES } else { 0 },
            prompt: gavel_ask::appeal_prompt(&lead.reported, &Vec::from_iter(descriptions), &shown, &act.why),
        }
    }

    async fn open_or_join(&self, run: &Run, new: Dispute, waiter: Waiter<'_>) -> Result<Dispute, Failure> {
        let has_joined = |dispute: &Dispute| match waiter {
            Waiter::Terminal => false,
            Waiter::Comment(disputer) => dispute.waiting.contains(disputer),
            Waiter::Run => dispute.waiting_runs.contains(&run.id),
        };
        // A redelivery of the request that failed must not start the dispute again. A new request does.
        let is_over = |old: &Dispute| match old.state {
            DisputeState::Failed(_) => !has_joined(old),
            DisputeState::Open if run.origin == Origin::Local => !has_joined(old),
            DisputeState::Open => old.opened + ABANDONED < new.opened,
            DisputeState::Answered(_) | DisputeState::Ruled(..) => false,
        };
        let join = |stored: Option<Dispute>| {
            let mut dispute = match stored {
                Some(old) if !is_over(&old) => old,
                // Keep the old dispute's waiters, who may not have been answered yet. Nobody is answered twice.
                Some(Dispute { paid_failures, waiting, waiting_runs, .. }) => {
                    Dispute { paid_failures, waiting, waiting_runs, ..new.clone() }
                }
                None => new.clone(),
            };
            match waiter {
                _ if has_joined(&dispute) => {}
                Waiter::Terminal => {}
                Waiter::Comment(disputer) => dispute.waiting.push(disputer.clone()),
                Waiter::Run => dispute.waiting_runs.push(run.id.clone()),
            }
            dispute.waiting.drain(..dispute.waiting.len().saturating_sub(KEPT_WAITING));
            dispute.waiting_runs.drain(..dispute.waiting_runs.len().saturating_sub(KEPT_WAITING));
            Ok(dispute)
        };
        let dispute = self.table.update(&Dispute::key(&run.target, &new.name), Retention::Record, join).await?;
        if dispute.state == DisputeState::Open {
            self.queue.send(&[dispute.envelope()]).await?;
        }
        Ok(dispute)
    }
}

/// The findings with that id that count against the change, or would without their appeal. There is at least one.
fn disputable<'a>(facts: &'a Facts, run: &Run, id: FindingId) -> Result<Vec<&'a Finding>, NotDone> {
    if !run.policy.appeals {
        return NotDone::refused("the policy has `appeals = false`");
    }
    let statuses = facts.findings.iter().zip(decide(facts, &run.policy).statuses);
    let (findings, others): (Vec<_>, Vec<_>) = statuses
        .filter(|(finding, _)| finding.id == id)
        .partition(|(_, status)| status.stands() || *status == Status::Withdrawn);
    match (findings.is_empty(), others.first()) {
        (false, _) => Ok(findings.into_iter().map(|(finding, _)| finding).collect()),
        (true, Some((_, status))) => NotDone::refused(format!("{id} has the status `{status}`, so it does not block")),
        (true, None) => NotDone::refused(format!("this review has no finding {id}")),
    }
}
