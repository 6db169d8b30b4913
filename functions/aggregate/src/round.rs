//! Loads what closing a round needs, and stores the result. The ledger is written before any verdict rests on it.

use gavel_change::Change;
use gavel_ledger::{Answer, Closed, FindingTracker, IndexedLedger, Update, close_round, close_unread, keep_blockers};
use gavel_pipeline::{Failure, PayloadRef, Retention, Seen, Table};
use gavel_records::{Ledger, Plan, Run, index_blocker, indexed_blockers};

pub async fn close(table: &Table, run: &Run, plan: &Plan, answers: &[Answer]) -> Result<Closed, Failure> {
    let (ledger, seen) = Ledger::read(table, &run.target).await?;
    let Some(change) = &plan.change else { return Ok(close_unread(run, ledger)) };
    let (change, mut entries): (Change, _) = (table.load(change).await?, IndexedLedger::new(ledger));
    entries.carry(indexed_blockers(table, &run.target.repository, &change).await?, &change);
    let rounds = entries.ledger.fingerprints();
    let tracker = FindingTracker::new(&change, table.load_each(&rounds).await?, rounds.len()).with_gone(&plan.gone);
    let now = table.save(&*tracker.now, Retention::Record).await?;
    let (closed, update) = close_round(entries, &tracker, now, answers, run);
    store(table, run, update, seen).await.map(|()| closed)
}

pub async fn salvage(table: &Table, run: &Run, change: &PayloadRef, answers: &[Answer]) -> Result<(), Failure> {
    if answers.iter().all(|answer| answer.opinion.findings.is_empty()) {
        return Ok(());
    }
    let (ledger, seen) = Ledger::read(table, &run.target).await?;
    let change: Change = table.load(change).await?;
    let tracker = FindingTracker::new(&change, table.load_each(ledger.last.as_slice()).await?, 1);
    let now = table.save(&*tracker.now, Retention::Record).await?;
    match keep_blockers(IndexedLedger::new(ledger), &tracker, now, answers, run) {
        Some(update) => store(table, run, update, seen).await,
        None => Ok(()),
    }
}

async fn store(table: &Table, run: &Run, update: Update, seen: Seen) -> Result<(), Failure> {
    for blocker in &update.blockers {
        index_blocker(table, &run.target.repository, blocker).await?;
    }
    update.ledger.write(table, &run.target, seen).await
}
