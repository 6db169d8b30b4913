//! Takes one message from the queue, finishes its task once, and tells `aggregate`, or hands over to `lookup`.

use std::time::Duration;

use async_trait::async_trait;
use gavel_pipeline::{Delivery, Envelope, Failure, PayloadRef, Retention, Stage, Step, Worker};
use gavel_records::{Answered, Assignment, Opinion, PlannedTask, Progress, Received, Run, Task};
use gavel_verdict::Reply;

use crate::claim::CLAIM;
use crate::review::Review;

#[async_trait]
impl Worker for Review {
    fn stage(&self) -> Stage {
        Stage::Review
    }

    async fn work(&self, delivery: &Delivery) -> Result<(), Failure> {
        let envelope = &delivery.envelope;
        let run = Run::load(&self.table, &envelope.run).await?;
        match self.table.load(envelope.payload()?).await? {
            Assignment::Judge(task) => self.judge(&run, &task, delivery).await,
            Assignment::Diagnose(_) if !run.is_live(&self.table).await? => Ok(()),
            Assignment::Diagnose(job) => self.diagnose(&run, &envelope.task, &job).await,
            Assignment::Review(_) if !gavel_migration::upgrade_run(&self.table, &*self.queue, &run).await? => Ok(()),
            Assignment::Review(task) => {
                if run.is_live(&self.table).await? && Progress::load(&self.table, &run.id).await?.halt.is_none() {
                    self.finish(envelope, self.alone(&run, &task, self.answer(&run, &task, delivery))).await
                } else {
                    self.finish_unasked(&run, &task, envelope).await
                }
            }
        }
    }

    async fn announce_retry(&self, envelope: &Envelope, wait: Duration, failure: &Failure) -> Result<(), Failure> {
        // The check doesn't mention the CI doctor or a judge, so it has no wait to show.
        if let Assignment::Diagnose(_) | Assignment::Judge(_) = self.table.load(envelope.payload()?).await? {
            return Ok(());
        }
        Progress::announce_wait(&self.table, &*self.queue, &envelope.run, wait, failure).await
    }

    /// A first answer whose repair never came still counts, so its blockers are not lost.
    async fn give_up(&self, envelope: &Envelope, failure: &Failure) -> Result<(), Failure> {
        let assignment = self.table.load_if_whole(envelope.payload_ref).await?;
        if let Some(Assignment::Judge(task)) = &assignment {
            return self.give_up_appeal(task, envelope, failure).await;
        }
        self.finish(envelope, async {
            let missing = Reply::Missing(failure.message.clone());
            let mut answered = match Received::find(&self.table, &envelope.run, &envelope.task).await? {
                Some(received) => self.table.load(&received).await?,
                None => Answered { opinion: Opinion::none(missing.clone()), turns: Vec::new(), attempts: Vec::new() },
            };
            if let Some(Assignment::Review(task)) = &assignment {
                let run = Run::load(&self.table, &envelope.run).await?;
                gavel_memory::enter(&self.table, &run, &task.reviewer, &answered.opinion.observations).await?;
            }
            if answered.attempts.is_empty() || matches!(answered.opinion.reply, Reply::Missing(_)) {
                answered.opinion.reply = missing;
            }
            self.table.save(&answered, Retention::Source).await.map(Step::Done)
        })
        .await
    }
}

impl Review {
    async fn finish(
        &self,
        envelope: &Envelope,
        answer: impl Future<Output = Result<Step<PayloadRef>, Failure>>,
    ) -> Result<(), Failure> {
        let next = match self.table.in_steps(&PlannedTask::key(&envelope.run, &envelope.task), CLAIM, answer).await? {
            Step::Done(_) => Envelope::nudge(Stage::Aggregate, &envelope.run),
            Step::HandOver(order) => order,
        };
        self.queue.send(&[next]).await
    }

    /// Finishes a task of a run that is over, without a call. Blockers that were already received are kept.
    async fn finish_unasked(&self, run: &Run, task: &Task, envelope: &Envelope) -> Result<(), Failure> {
        let Some(received) = Received::find(&self.table, &envelope.run, &envelope.task).await? else { return Ok(()) };
        let enter = async {
            let Answered { opinion, .. } = self.table.load(&received).await?;
            gavel_memory::enter(&self.table, run, &task.reviewer, &opinion.observations).await?;
            Ok(Step::Done(received))
        };
        self.finish(envelope, enter).await
    }
}
