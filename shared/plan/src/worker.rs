//! Plans each run once, and sends out its tasks.

use std::time::Duration;

use async_trait::async_trait;
use gavel_pipeline::{Delivery, Envelope, Failure, Retention, RunId, Stage, Step, Worker};
use gavel_records::{Plan, Planned, PlannedTask, Progress, Pull, Run, RunRulings, Subject};
use gavel_verdict::{Obstacle, POLICY_PATH};

use crate::Planner;
use crate::planner::Planning;

/// How long a worker's claim lasts. It must outlast the function's time-out.
pub const CLAIM: Duration = Duration::from_mins(11);

#[async_trait]
impl Worker for Planner {
    fn stage(&self) -> Stage {
        Stage::Dispatch
    }

    async fn work(&self, delivery: &Delivery) -> Result<(), Failure> {
        let run = Run::load(&self.table, &delivery.envelope.run).await?;
        if matches!(run.target.subject, Subject::Group(_)) || !run.is_live(&self.table).await? {
            return Ok(());
        }
        if delivery.envelope.task == RunRulings::rehearing(&run.id).task {
            return self.appeals().rehear(&run).await;
        }
        if self.table.now() < run.not_before && run.stopped_by().is_none() {
            return Err(Failure::wait(run.not_before.since(self.table.now()), "more pushes may follow"));
        }
        if Progress::load(&self.table, &run.id).await?.halt.is_some() {
            return Ok(());
        }
        self.plan_and_send(&run.id, self.plan(&run), delivery.receives > 1).await
    }

    async fn announce_retry(&self, envelope: &Envelope, wait: Duration, failure: &Failure) -> Result<(), Failure> {
        Progress::announce_wait(&self.table, &*self.queue, &envelope.run, wait, failure).await
    }

    async fn give_up(&self, envelope: &Envelope, failure: &Failure) -> Result<(), Failure> {
        if envelope.task == RunRulings::rehearing(&envelope.run).task {
            return self.appeals().end_rehearing(&envelope.run).await;
        }
        let plan = Plan::blocked_by(Obstacle::Failure(failure.message.clone()));
        self.plan_and_send(&envelope.run, async { Ok(Step::Done(plan)) }, true).await
    }
}

impl Planner {
    async fn plan_and_send(
        &self,
        run: &RunId,
        plan: impl Future<Output = Result<Step<Plan>, Failure>>,
        repeated: bool,
    ) -> Result<(), Failure> {
        let table = &self.table;
        let record = async {
            let plan = match plan.await? {
                Step::Done(plan) => plan,
                Step::HandOver(order) => return Ok(Step::HandOver(order)),
            };
            let stored = table.save(&plan, Retention::Source).await?;
            let (tasks, has_disputes) = (plan.tasks.len(), plan.has_disputes);
            Ok(Step::Done(Planned { plan: stored, tasks, at: table.now(), has_disputes }))
        };
        let planned = match table.in_steps(&Planned::key(run), CLAIM, record).await? {
            Step::Done(planned) => planned,
            Step::HandOver(order) => return self.queue.send(&[order]).await,
        };
        let mut envelopes = Vec::new();
        for task in table.load::<Plan>(&planned.plan).await?.tasks {
            if !(repeated && PlannedTask::answer(table, run, &task.id).await?.is_some()) {
                envelopes.push(Envelope::new(Stage::Review, run.clone(), task.id, task.payload));
            }
        }
        if envelopes.is_empty() {
            envelopes.push(Envelope::nudge(Stage::Aggregate, run));
        }
        self.queue.send(&envelopes).await
    }

    pub(crate) async fn plan(&self, run: &Run) -> Result<Step<Plan>, Failure> {
        if let Some(obstacle) = run.stopped_by() {
            return Ok(Step::Done(Plan::blocked_by(obstacle.clone())));
        }
        let source = self.sources.of(run).await?;
        let mut change = source.change().await?;
        if let Err(limit) = change.check_size() {
            return Ok(Step::Done(Plan::blocked_by(Obstacle::OverLimit(limit.to_string()))));
        }
        let repairs = |name: &str| name == POLICY_PATH || source.policy_links().iter().any(|linked| linked == name);
        let is_repair = !change.files.is_empty() && change.files.iter().flat_map(|file| file.names()).all(repairs);
        let mut plan = match run.broken_policy.clone().filter(|_| !is_repair) {
            Some(why) => Plan::blocked_by(Obstacle::PolicyUnreadable(why)),
            None => {
                let (table, settings, appeals) = (&self.table, &*self.settings, self.appeals());
                let pull = Pull::load(table, &run.target).await?;
                let planning = Planning { table, settings, appeals, run, pull, source: &*source };
                match planning.assign(&mut change).await? {
                    Step::Done(plan) => plan,
                    hand_over => return Ok(hand_over),
                }
            }
        };
        plan.obstacles.extend(run.obstacle.clone());
        plan.changed_lines = Some(change.changed_lines());
        plan.change = Some(self.table.save(&change, Retention::Source).await?);
        Ok(Step::Done(plan))
    }
}
