//! Puts what an answer establishes on record as soon as it comes, so that no push, kill or failure can lose it.

use std::collections::BTreeSet;

use gavel_change::Change;
use gavel_ledger::{Observation, Recalled, Said, State, Version, Versions};
use gavel_pipeline::{Failure, Table};
use gavel_records::{Answered, Plan, Planned, PlannedTask, Received, Run};

use crate::Entries;

/// Records a reviewer's observations in the findings' entries. It is safe to repeat.
pub async fn enter(table: &Table, run: &Run, reviewer: &str, observations: &[Observation]) -> Result<(), Failure> {
    if observations.is_empty() {
        return Ok(());
    }
    let unplanned = || Failure::permanent("the run's plan is not on record");
    let plan: Plan = table.load(&Planned::find(table, &run.id).await?.ok_or_else(unplanned)?.plan).await?;
    let ((work, texts), change) = plan.work_of(reviewer).zip(plan.whole.or(plan.change)).ok_or_else(unplanned)?;
    let entries = Entries { table, repository: &run.target.repository };
    let now = match entries.version(&work.version).await? {
        Some(version) if work.only.is_none() => version,
        _ => {
            let version = Version::of(table.load::<Change>(&change).await?.files.iter().chain(texts));
            // Keep only the reviewed files. One that the reviewer was not shown may already fix the finding, and must
            // count as changed when a later review shows it.
            entries.keep_version(&work.version, &version.within(work.only.as_ref())).await?;
            version
        }
    };
    let mut versions = Versions::from([(work.version.clone(), now)]);
    let fixes = observations.iter().filter(|one| matches!(one.said, Said::Fixed(..))).map(|one| &one.key);
    let fixed = entries.load(fixes).await?;
    for id in fixed.iter().flat_map(|entry| entry.open()).map(|sighting| &sighting.version).collect::<BTreeSet<_>>() {
        if *id != work.version {
            versions.extend(entries.version(id).await?.map(|version| (id.clone(), version)));
        }
    }
    for observation in observations {
        entries.update(&observation.key, |entry| observation.apply(entry, reviewer, &work, &versions)).await?;
    }
    Ok(())
}

/// Notes the run's work for the blockers that came on record since it was planned. Another pull request with the same
/// edit may have raised them, or paid for the answer that this one used.
pub async fn enter_carried(table: &Table, run: &Run, plan: &Plan, recalled: &[Recalled]) -> Result<(), Failure> {
    let entries = Entries { table, repository: &run.target.repository };
    for one in recalled {
        if let Some((work, _)) = plan.work_of(&one.entry.reviewer)
            && work.has_texts == one.entry.is_of_intent
            && one.is_carried_by(&work)
            && !one.entry.has_note_of(&work)
        {
            entries.edit(&one.entry.key, |entry| entry.note(&work, State::Carried, &one.site)).await?;
        }
    }
    Ok(())
}

/// Enters the answers of the tasks that were cut short, perhaps between receiving one and entering it.
pub async fn enter_unfinished(table: &Table, run: &Run) -> Result<(), Failure> {
    let Some(planned) = Planned::find(table, &run.id).await? else { return Ok(()) };
    for task in table.load::<Plan>(&planned.plan).await?.tasks {
        if PlannedTask::answer(table, &run.id, &task.id).await?.is_none()
            && let Some(received) = Received::find(table, &run.id, &task.id).await?
        {
            enter(table, run, &task.reviewer, &table.load::<Answered>(&received).await?.opinion.observations).await?;
        }
    }
    Ok(())
}
