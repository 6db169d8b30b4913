//! `/gavel dispute`. It is answered once, when there is a ruling or it is clear that none will come.

use gavel_pipeline::{Failure, Retention, RunId};
use gavel_plan::CLAIM;
use gavel_records::{CommentJob, Dispute, DisputeState, Disputer, Event, EventKind, NotDone, Pull, Run};
use gavel_verdict::FindingId;

use crate::Dispatch;
use crate::commands::answer::Done;
use crate::commands::execute::CommandContext;

impl Dispatch {
    pub(crate) async fn dispute(&self, asked: &CommandContext<'_>, finding: FindingId) -> Done {
        let &CommandContext { event, actor, run, pull, .. } = asked;
        let EventKind::Comment(comment) = &event.kind else {
            return NotDone::refused("a finding on GitHub is disputed in a comment");
        };
        actor.may_ask(run, pull)?;
        // A dispute that was written about older code must not use up the one ruling on this code.
        asked.require_seen()?;
        let disputer =
            Disputer { event: event.id.clone(), run: run.id.clone(), finding, review_thread: comment.review_thread };
        let dispute = self.planner.appeals().dispute(run, finding, actor.act.clone(), Some(&disputer)).await?;
        Ok(self.answer_if_ended(event, &dispute, &disputer).await?)
    }

    pub(crate) async fn answer_if_ended(
        &self,
        event: &Event,
        dispute: &Dispute,
        disputer: &Disputer,
    ) -> Result<String, Failure> {
        if dispute.state != DisputeState::Open {
            dispute.ended(&event.repository, disputer, event.at).send(&self.table, &*self.queue).await?;
        }
        Ok(format!("A judge was asked about {}.", disputer.finding))
    }

    /// `failure` is why no judge answered, if none did.
    pub(crate) async fn appeal_ended(
        &self,
        event: &Event,
        name: &str,
        run: &RunId,
        id: FindingId,
        review_thread: Option<u64>,
        failure: Option<&str>,
    ) -> Result<(), Failure> {
        let run = Run::load(&self.table, run).await?;
        gavel_migration::upgrade_run(&self.table, &*self.queue, &run).await?;
        let Some(number) = run.target.number() else { return Ok(()) };
        let repository = event.repository.clone();
        let answer = async {
            let finding = match failure {
                Some(_) => None,
                None => {
                    self.planner.appeals().rule(&run, Dispute::load(&self.table, &run.target, name).await?, id).await?
                }
            };
            let Some(finding) = finding else {
                let text = gavel_appeals::no_ruling(id, failure);
                let act = Dispute::load(&self.table, &run.target, name).await?.act;
                self.audit(event, &run.target, act, &format!("dispute {id}"), &text).await?;
                return self
                    .table
                    .save(&CommentJob::Reply { repository, number, review_thread, text }, Retention::Source)
                    .await;
            };
            let newest = self.run(Pull::load(&self.table, &run.target).await?.run.as_ref()).await?;
            if let Some(newest) = newest.as_ref().filter(|newest| newest.id != run.id) {
                self.planner.appeals().apply_rulings(newest).await?;
            }
            self.revise(newest.as_ref().map(|newest| &newest.id)).await?;
            let earlier_head = newest.is_some_and(|newest| newest.head != run.head).then(|| run.head.clone());
            let ruling =
                CommentJob::Ruling { repository, number, review_thread, finding: Box::new(finding), earlier_head };
            self.table.save(&ruling, Retention::Source).await
        };
        let job: CommentJob = self.table.load(&self.table.once(&event.answer_key(), CLAIM, answer).await?).await?;
        job.send(&event.id.as_run(), &self.table, &*self.queue).await
    }
}
