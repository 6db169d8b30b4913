//! Compares the queues and functions as they stand with the stack's description, and starts each function.

use futures::future::join_all;
use gavel_aws::{Consumer, StageQueues};
use gavel_pipeline::Stage;
use gavel_sweep::Heartbeat;

use super::check::{Check, Finding, fault};
use crate::Stack;

const UNDO_DRIFT: &str = "it was changed outside the stack: `cdk drift` shows how; change it back";

impl Stack {
    pub(crate) async fn check_queues(&self) -> Vec<Check> {
        let stages = Stage::ALL.map(async |stage| {
            [
                Check::new(format!("queue {stage}"), self.check_queue(stage).await),
                Check::new(format!("dead letters {stage}"), self.check_dead_letters(stage).await),
                Check::new(format!("function {stage}"), self.check_function(stage.name(), "starts").await),
            ]
        });
        let sweep = self.check_function("sweep", "made its round, with the redelivery grant");
        let (stages, sweep) = tokio::join!(join_all(stages), sweep);
        let whole = [
            Check::new("function sweep", sweep),
            Check::new("schedule", self.check_schedule().await),
            Check::new("concurrency", self.check_concurrency().await),
        ];
        stages.into_iter().flatten().chain(whole).collect()
    }

    /// Runs after the doctor has started `sweep`, which records the first heartbeat on a new stack.
    async fn check_schedule(&self) -> Finding {
        let Some(heartbeat) = Heartbeat::find(&self.table).await? else {
            return Err(fault("sweep has never run", self.see_log("sweep")));
        };
        match (heartbeat.has_stopped(self.table.now()), heartbeat.scheduled) {
            (true, _) => Err(fault(
                format!("it has not started sweep since {}, so lost webhooks and stalled runs wait", heartbeat.at),
                "enable the stack's SweepSchedule rule in EventBridge; `cdk drift` shows any other change",
            )),
            (false, true) => Ok(format!("last started sweep at {}", heartbeat.at)),
            (false, false) => Ok("has had no time to start sweep yet; check again in 20 minutes".into()),
        }
    }

    async fn check_queue(&self, stage: Stage) -> Finding {
        let StageQueues { queue, dead_letters } = self.deployment.queues(stage)?;
        let Some(state) = self.deployment.queue_state(queue).await? else {
            return Err(fault("the queue does not exist", UNDO_DRIFT));
        };
        if state.redrives_to.as_ref() != Some(&dead_letters.arn) {
            return Err(fault("its redrive policy does not name its dead-letter queue", UNDO_DRIFT));
        }
        let expected = self.deployment.function(stage.name())?;
        match &self.deployment.consumers(queue).await?[..] {
            [] => Err(fault("nothing consumes it", UNDO_DRIFT)),
            [Consumer { function, .. }] if function != expected => {
                Err(fault(format!("{function} consumes it instead of {expected}"), UNDO_DRIFT))
            }
            [Consumer { enabled: false, .. }] => {
                Err(fault(format!("its trigger on {expected} is disabled"), "enable the function's SQS trigger"))
            }
            [Consumer { reports_item_failures: false, .. }] => {
                Err(fault("its trigger ignores item failures, so retries are lost", UNDO_DRIFT))
            }
            [_] => Ok(format!("one consumer; {} waiting, {} in flight", state.waiting, state.in_flight)),
            many => Err(fault(format!("it has {} consumers", many.len()), UNDO_DRIFT)),
        }
    }

    async fn check_dead_letters(&self, stage: Stage) -> Finding {
        let state = self.deployment.queue_state(&self.deployment.queues(stage)?.dead_letters).await?;
        let fix = format!("{}; fix that, then run `gavel redrive`", self.see_log(stage.name()));
        match state.map(|state| state.waiting + state.in_flight) {
            None => Err(fault("the dead-letter queue does not exist", UNDO_DRIFT)),
            Some(0) => Ok("none".into()),
            Some(letters) => Err(fault(format!("{letters} given up on"), fix)),
        }
    }

    async fn check_function(&self, name: &str, done: &str) -> Finding {
        let Some(variables) = self.deployment.environment(name).await? else {
            return Err(fault("the function does not exist", UNDO_DRIFT));
        };
        for stage in Stage::ALL {
            let variable = format!("GAVEL_QUEUE_{}", stage.name().to_uppercase());
            let url = &self.deployment.queues(stage)?.queue.url;
            if variables.get(&variable).is_some_and(|given| given != url) {
                return Err(fault(format!("{variable} is not the {stage} queue"), UNDO_DRIFT));
            }
        }
        self.deployment.start(name).await.map(|()| done.into()).map_err(|failure| fault(failure, self.see_log(name)))
    }
}
