//! Gathers exactly the answers that the plan names. One that never came is recorded as missing.

use futures::future::try_join_all;
use gavel_pipeline::{Failure, Retention, RunId, Table, TaskId};
use gavel_records::{
    Answered, Call, FAN_OUT, FailedCall, Opinion, Plan, Planned, PlannedTask, Received, Remembered, Run, Tally, Turn,
};
use gavel_verdict::{LookUp, Reply};

/// With more tasks than this, the place reached is stored, so that the join stays linear.
const FEW_TASKS: usize = 8;

/// What one reviewer said of one shard, in this run or an earlier one.
pub struct ShardAnswer {
    pub ballot: String,
    pub reviewer: String,
    pub opinion: Opinion,
    pub look_ups: Vec<LookUp>,
}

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
) -> Result<(Vec<ShardAnswer>, Tally), Failure> {
    let mut answers = Vec::new();
    let mut add = |ballot: &TaskId, reviewer: &str, opinion, look_ups| {
        answers.push(ShardAnswer { ballot: ballot.to_string(), reviewer: reviewer.into(), opinion, look_ups });
    };
    let failed = FailedCall::of_run(table, run).await?;
    let mut calls: Vec<_> = failed.iter().filter_map(|failed| Some(failed.call.as_ref()?.tally())).collect();
    for tasks in plan.tasks.chunks(FAN_OUT) {
        for (task, answered) in tasks.iter().zip(try_join_all(tasks.iter().map(|task| load(table, run, task))).await?) {
            // An earlier run may have paid for the first answer.
            calls.extend(answered.iter().flat_map(Answered::calls).filter(|call| call.run == *run).map(Call::tally));
            let missing = || Opinion::none(Reply::Missing(why_missing.into()));
            let served = answered.iter().flat_map(|answered| Turn::served(&answered.turns));
            let look_ups = served.flat_map(|served| &served.results).map(|result| result.asked.clone()).collect();
            add(&task.id, &task.reviewer, answered.map_or_else(missing, |answered| answered.opinion), look_ups);
        }
    }
    for Remembered { reviewer, memo } in &plan.remembered {
        let look_ups = memo.looked_at.iter().flat_map(|then| then.batch.look_ups.clone()).collect();
        add(&memo.ballot, reviewer, memo.opinion.clone(), look_ups);
    }
    Ok((answers, calls.into_iter().sum()))
}

async fn load(table: &Table, run: &RunId, task: &PlannedTask) -> Result<Option<Answered>, Failure> {
    match Received::latest(table, run, &task.id).await? {
        Some(answered) => table.load(&answered).await.map(Some),
        None => Ok(None),
    }
}
