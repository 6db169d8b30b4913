//! Takes one message from the queue, finishes its task once, and tells `aggregate`, or hands over to `lookup`.

use std::time::Duration;

use async_trait::async_trait;
use gavel_pipeline::{Delivery, Envelope, Failure, PayloadRef, Retention, Stage, Step, Worker};
use gavel_records::{Answered, Assignment, Opinion, PlannedTask, Progress, Received, Run};
use gavel_verdict::Reply;

use crate::claim::CLAIM;
use crate::remember;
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
            _ if !run.is_live(&self.table).await? => self.finish_unasked(envelope).await,
            Assignment::Diagnose(job) => self.diagnose(&run, &envelope.task, &job).await,
            Assignment::Review(_) if Progress::load(&self.table, &run.id).await?.halt.is_some() => {
                self.finish_unasked(envelope).await
            }
            Assignment::Review(task) => {
                let ask = self.answer(&run, &task, delivery);
                self.finish(envelope, remember::unless_answered(&self.table, &run, &task, ask)).await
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
        if let Some(Assignment::Judge(task)) = self.table.load_if_whole(envelope.payload_ref).await? {
            return self.give_up_appeal(&task, envelope, failure).await;
        }
        self.finish(envelope, async {
            let missing = Reply::Missing(failure.message.clone());
            let mut answered = match Received::find(&self.table, &envelope.run, &envelope.task).await? {
                Some(received) => self.table.load(&received).await?,
                None => Answered { opinion: Opinion::none(missing.clone()), turns: Vec::new(), attempts: Vec::new() },
            };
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
    async fn finish_unasked(&self, envelope: &Envelope) -> Result<(), Failure> {
        let Some(received) = Received::find(&self.table, &envelope.run, &envelope.task).await? else { return Ok(()) };
        self.finish(envelope, async { Ok(Step::Done(received)) }).await
    }
}
