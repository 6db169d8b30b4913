//! A run of format 1. One that has its findings gains their keys. One that was under way is replaced by a new run,
//! after the findings that it had received are put on record.

use std::collections::BTreeMap;

use gavel_ids::{CommitSha, digest};
use gavel_ledger::{CheckedFinding, JudgedFindings, Rulings};
use gavel_pipeline::{Failure, PayloadRef, Queue, Retention, Table};
use gavel_records::{Answered, Event, Plan, Planned, Progress, Pull, Received, Run, RunRulings, Sealed};
use gavel_verdict::{Appeal, Facts, Finding, FindingId};

use crate::format_1::{self, OldClaims, is_old};
use crate::ledger::{Reviewed, upgrade_ledger};

/// Returns false if the run can't go on. Another has then been asked for, if none has replaced it.
pub async fn upgrade_run(table: &Table, queue: &dyn Queue, run: &Run) -> Result<bool, Failure> {
    if run.format > 1 {
        return Ok(true);
    }
    upgrade_ledger(table, run).await?;
    let sealed_key = Sealed::key(&run.id);
    if let Some(sealed) = table.get::<Sealed>(&sealed_key).await? {
        if is_old(table, &sealed_key).await? {
            let facts = add_keys(table, run, &sealed.facts).await?;
            table.put(&sealed_key, &Sealed { facts, ..sealed }, Retention::Record).await?;
        }
        return Ok(true);
    }
    let Some(planned) = Planned::find(table, &run.id).await? else { return Ok(true) };
    if !is_old(table, &Planned::key(&run.id)).await? {
        return Ok(true);
    }
    enter_received(table, run, &table.load(&planned.plan).await?).await?;
    if run.is_live(table).await? {
        Event::replace_run(table, queue, run).await?;
    }
    Ok(false)
}

/// Returns the sealed facts with keys. The published ones and the run's rulings get them too.
async fn add_keys(table: &Table, run: &Run, sealed: &PayloadRef) -> Result<PayloadRef, Failure> {
    let with_keys = async |stored: &PayloadRef| {
        let mut facts: Facts = table.load(stored).await?;
        let keys = format_1::keys(&facts.findings);
        facts.findings.iter_mut().zip(keys).for_each(|(finding, key)| finding.key = key);
        Ok::<_, Failure>((table.save(&facts, Retention::Record).await?, facts.findings))
    };
    if let Some(old) = Progress::load(table, &run.id).await?.facts {
        let (new, _) = with_keys(&old.facts).await?;
        let replace = |progress: &mut Progress| {
            progress
                .facts
                .iter_mut()
                .filter(|published| **published == old)
                .for_each(|published| published.facts = new);
        };
        Progress::update(table, &run.id, replace).await?;
    }
    let (sealed, findings) = with_keys(sealed).await?;
    if is_old(table, &RunRulings::key(&run.id)).await? {
        let old: Option<BTreeMap<String, (OldClaims, Appeal)>> = table.get(&RunRulings::key(&run.id)).await?;
        let rulings = old
            .into_iter()
            .flatten()
            .map(|(name, (claims, appeal))| (name, (covered(&claims, &appeal, &findings), appeal)));
        RunRulings::add(table, &run.id, &Rulings(rulings.collect())).await?;
    }
    Ok(sealed)
}

fn covered(claims: &OldClaims, appeal: &Appeal, findings: &[Finding]) -> JudgedFindings {
    let is_covered = |finding: &&Finding| {
        format_1::old_key(&finding.reported) == claims.finding
            && (!appeal.refutes() || claims.descriptions.contains(&digest(&finding.reported.description)))
    };
    JudgedFindings {
        findings: findings.iter().filter(is_covered).map(|it| it.key.clone()).collect(),
        code: claims.code.clone(),
    }
}

async fn enter_received(table: &Table, run: &Run, plan: &Plan) -> Result<(), Failure> {
    let mut opinions: Vec<_> = plan.remembered.iter().map(|old| (&old.reviewer, old.memo.opinion.clone())).collect();
    for task in &plan.tasks {
        if let Some(received) = Received::latest(table, &run.id, &task.id).await? {
            opinions.push((&task.reviewer, table.load::<Answered>(&received).await?.opinion));
        }
    }
    let mut findings = Vec::new();
    for (reviewer, opinion) in opinions {
        let finding =
            |CheckedFinding { reported, evidence }| Finding::new(FindingId(0), reviewer, "", reported, evidence);
        findings.extend(opinion.findings.into_iter().map(finding));
    }
    match Reviewed::in_run(table, run).await? {
        Some(reviewed) => reviewed.enter(table, run, &Vec::from_iter(&findings)).await,
        None => Ok(()),
    }
}

/// The first release kept no merge base for a pull request. It gets the one that its run read the change from.
pub async fn upgrade_pull(
    run: &Run,
    pull: &mut Pull,
    merge_base: impl Future<Output = Result<Option<CommitSha>, Failure>>,
) -> Result<(), Failure> {
    if pull.merge_base.is_empty() {
        pull.merge_base = merge_base.await?.unwrap_or_default();
        for overridden in pull.overrides.iter_mut().filter(|overridden| overridden.head == run.head) {
            overridden.merge_base.clone_from(&pull.merge_base);
        }
    }
    Ok(())
}
