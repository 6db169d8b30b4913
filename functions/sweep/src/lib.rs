//! Finds lost deliveries and stalled runs, and sets them moving. Every run ends in a verdict or a hold.

mod deliveries;
mod heartbeat;
mod lost;
mod redrive;

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use gavel_app::Redelivery;
use gavel_pipeline::{Envelope, Failure, Metric, Queue, Stage, Table};
use gavel_records::{FAN_OUT, Halt, Open, Progress, Run};
use gavel_status::RunStatus;
use serde::Serialize;

pub use heartbeat::Heartbeat;
pub use lost::{MAX_REDELIVERIES, WINDOW as REDELIVERY_WINDOW};
pub use redrive::redrive;

use crate::deliveries::read_deliveries;
use crate::lost::LostWebhooks;

/// Longer than any claim, so whoever held one has finished or died.
const STALLED: Duration = Duration::from_mins(20);
/// If GitHub takes no check for this long after a run's deadline, the App has lost the repository.
const ABANDONED: Duration = Duration::from_hours(72);

pub struct Sweep {
    pub table: Table,
    pub queue: Arc<dyn Queue>,
    pub redelivery: Arc<dyn Redelivery>,
}

#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct Swept {
    pub redelivered: usize,
    pub restarted: usize,
    pub overdue: usize,
}

enum RunHealth {
    Moving,
    Stalled,
    Overdue,
}

impl Sweep {
    /// Does all that it can, and then reports the first failure, if there was one.
    pub async fn sweep(&self) -> Result<Swept, Failure> {
        let (mut swept, mut failure) = (Swept::default(), None);
        for runs in Open::list(&self.table).await?.chunks(FAN_OUT) {
            for found in join_all(runs.iter().map(|open| self.check_run(open))).await {
                match found {
                    Ok(RunHealth::Moving) => {}
                    Ok(RunHealth::Stalled) => swept.restarted += 1,
                    Ok(RunHealth::Overdue) => swept.overdue += 1,
                    Err(new) => failure = failure.or(Some(new)),
                }
            }
        }
        Metric::OverdueRuns.record(swept.overdue as f64);
        swept.redelivered = self.recover_webhooks().await?;
        failure.map_or(Ok(swept), Err)
    }

    /// The half of a sweep that leaves runs alone. Returns how many lost webhooks GitHub was asked to send again.
    pub async fn recover_webhooks(&self) -> Result<usize, Failure> {
        let mut lost = LostWebhooks::load(&self.table).await?;
        let read = read_deliveries(&self.table, &*self.redelivery, &mut lost).await;
        let redelivered = lost.redeliver(&*self.redelivery).await?;
        read.map(|()| redelivered)
    }

    async fn check_run(&self, open: &Open) -> Result<RunHealth, Failure> {
        let (table, now) = (&self.table, self.table.now());
        let run = Run::find(table, &open.run).await?.filter(|run| now.since(run.deadline) < ABANDONED);
        let Some(run) = run else { return Open::close(table, &open.run).await.map(|()| RunHealth::Moving) };
        let is_late = now >= run.deadline;
        if !is_late && now.since(open.moved) < STALLED {
            return Ok(RunHealth::Moving);
        }
        let RunStatus { progress, report } = RunStatus::of(table, &run).await?;
        // If GitHub refuses the check, each retry makes a dead letter, so wait longer each time.
        let is_refused = progress.halt.is_some_and(|halt| halt.stage == Some(Stage::Post));
        let patience = if is_refused { STALLED.max(open.moved.since(run.started)) } else { STALLED };
        let found = if is_late && report.is_none() && run.is_live(table).await? {
            let last = progress.wait.map(|wait| format!("; it last waited for: {}", wait.cause)).unwrap_or_default();
            let minutes = run.deadline.since(run.started).as_secs() / 60;
            let halt = Halt { stage: None, cause: format!("it passed its deadline of {minutes} minutes{last}") };
            Progress::halt(table, &*self.queue, &run.id, halt).await?;
            RunHealth::Overdue
        } else if now.since(open.moved) < patience
            || (report.is_none() && progress.wait.is_some_and(|wait| wait.until > now))
        {
            return Ok(RunHealth::Moving);
        } else {
            RunHealth::Stalled
        };
        // Each stage does only what is still to do, and passes the run on.
        self.queue
            .send(&[Stage::Dispatch, Stage::Aggregate, Stage::Post].map(|stage| Envelope::nudge(stage, &run.id)))
            .await?;
        Open { run: run.id, moved: now }.record(table).await?;
        Ok(found)
    }
}
