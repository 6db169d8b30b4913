//! Gathers exactly the answers that the plan names. One that never came is recorded as missing.

use futures::future::try_join_all;
use gavel_ledger::Answer;
use gavel_pipeline::{Failure, Retention, RunId, Table, TaskId};
use gavel_records::{Answered, Call, FAN_OUT, FailedCall, Opinion, Plan, Planned, PlannedTask, Received, Run, Tally};
use gavel_verdict::Reply;

/// With more tasks than this, the place reached is stored, so that the join stays linear.
const FEW_TASKS: usize = 8;

pub async fn all_answered(table: &Table, run: &RunId, planned: Option<&Planned>) -> Result<bool, Failure> {
    let Some(&Planned { tasks, .. }) = planned else { return Ok(false) };
    let cursor = Run::key(run, "joined");
    let start = if tasks > FEW_TASKS { table.get(&cursor).await?.unwrap_or(0) } else { 0 };
    for index in start..tasks {
        if PlannedTask::answer(table, run, &PlannedTask::nth(run, index)).await?.is_none() {
            if tasks > FEW_TASKS && index > start {
                table.put(&cursor, &index, Retention::Source).await?;
            }
            return Ok(false);
        }
    }
    Ok(true)
}

pub async fn answers(
    table: &Table,
    run: &RunId,
    plan: &Plan,
    why_missing: &str,
) -> Result<(Vec<Answer>, Tally), Failure> {
    let (mut answers, paths) = (Vec::new(), plan.paths_by_ballot());
    let mut add = |ballot: &TaskId, reviewer: &str, opinion, is_exact, is_kept| {
        let paths = paths.get(ballot.as_str()).cloned().unwrap_or_default();
        answers.push(Answer {
            ballot: ballot.to_string(),
            reviewer: reviewer.into(),
            opinion,
            is_exact,
            is_kept,
            paths,
        });
    };
    let failed = FailedCall::of_run(table, run).await?;
    let mut calls: Vec<_> = failed.iter().filter_map(|failed| Some(failed.call.as_ref()?.tally())).collect();
    for tasks in plan.tasks.chunks(FAN_OUT) {
        for (task, answered) in tasks.iter().zip(try_join_all(tasks.iter().map(|task| load(table, run, task))).await?) {
            // An earlier run may have paid for the first answer.
            calls.extend(answered.iter().flat_map(Answered::calls).filter(|call| call.run == *run).map(Call::tally));
            let missing = || Opinion::none(Reply::Missing(why_missing.into()));
            add(&task.id, &task.reviewer, answered.map_or_else(missing, |answered| answered.opinion), true, false);
        }
    }
    for (earlier, is_kept) in [(&plan.remembered, false), (&plan.kept, true)] {
        for old in earlier {
            add(&old.memo.ballot, &old.reviewer, old.memo.opinion.clone(), old.is_exact && !is_kept, is_kept);
        }
    }
    Ok((answers, calls.into_iter().sum()))
}

async fn load(table: &Table, run: &RunId, task: &PlannedTask) -> Result<Option<Answered>, Failure> {
    match Received::latest(table, run, &task.id).await? {
        Some(answered) => table.load(&answered).await.map(Some),
        None => Ok(None),
    }
}
