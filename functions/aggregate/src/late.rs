//! A blocker can come on record after a run has asked its questions or sealed its findings. That run is then replaced,
//! so that no pass stands beside a blocker which Gavel knows of, and no block rests on a question that was never put.

use gavel_memory::{recall_planned, recall_unread};
use gavel_pipeline::{Failure, Queue, Table};
use gavel_records::{Event, Plan, Planned, Pull, PullState, Run, Sealed, StoredLedger};
use gavel_verdict::{Facts, Finding};

/// Must follow the last answer of a run that was superseded or cut short. A run that is sealed later sees that answer.
pub(crate) async fn announce_late_blockers(table: &Table, queue: &dyn Queue, ended: &Run) -> Result<(), Failure> {
    let pull = Pull::load(table, &ended.target).await?;
    let (Some(_), Some(id), PullState::Open) = (ended.target.number(), pull.run, pull.state) else { return Ok(()) };
    let Some(sealed) = table.awaited_result::<Sealed>(&Sealed::claim_key(&id)).await? else { return Ok(()) };
    let (run, facts): (_, Facts) = (Run::load(table, &id).await?, table.load(&sealed.facts).await?);
    if blockers(table, &run).await?.iter().all(|finding| weighs(&facts, finding)) {
        return Ok(());
    }
    Event::replace_run(table, queue, &run).await
}

async fn blockers(table: &Table, run: &Run) -> Result<Vec<Finding>, Failure> {
    let (StoredLedger { mut ledger, .. }, _) = StoredLedger::read(table, &run.target).await?;
    let plan: Option<Plan> = table.load_if_whole(Planned::find(table, &run.id).await?.map(|it| it.plan)).await?;
    let findings = match plan.filter(|plan| plan.work.is_some()) {
        Some(plan) => {
            let recalled = recall_planned(table, run, &plan, &ledger, &[]).await?.into_iter();
            recalled.filter(|one| one.is_reported && one.could_block).map(|one| one.finding).collect()
        }
        None => recall_unread(table, run, &mut ledger).await?,
    };
    Ok(findings.into_iter().filter(|finding| finding.fix.is_none()).collect())
}

fn weighs(facts: &Facts, finding: &Finding) -> bool {
    facts.findings.iter().any(|other| {
        other.key == finding.key && other.fix.is_none() && other.reported.gravity() >= finding.reported.gravity()
    })
}
