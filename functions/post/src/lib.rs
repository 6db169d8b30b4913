//! Recomputes the verdict and makes GitHub match it. Any stage may ask, in any order: under a lease, this reads
//! the newest state and writes only the difference.

mod check;
mod check_run;
mod comments;
mod context;
mod effect;
mod follow_up;
mod head;
mod review;
mod team;

use async_trait::async_trait;
use gavel_github::is_locked;
use gavel_pipeline::{Delivery, Envelope, Failure, Metric, RunId, Stage, Worker};
use gavel_records::{CommentJob, Halt, Open, Progress, Pull, Run};
use gavel_render::markdown;
use gavel_status::{RunStatus, masked};
use gavel_verdict::Code;

pub use crate::context::Post;
use crate::context::{LEASE, ignoring_permanent_failure};
use crate::effect::Effect;
use crate::review::PullVerdict;

#[async_trait]
impl Worker for Post {
    fn stage(&self) -> Stage {
        Stage::Post
    }

    async fn work(&self, delivery: &Delivery) -> Result<(), Failure> {
        let envelope = &delivery.envelope;
        let Some(job) = &envelope.payload_ref else {
            return self.reconcile(&self.run(&envelope.run).await?).await;
        };
        ignoring_lock(match self.table.load(job).await? {
            CommentJob::Reply { repository, number, review_thread, text } => {
                let effect = Effect::of(&self.table, &("reply", &envelope.run, &text));
                self.reply(&effect, &repository, number, review_thread, &markdown::reply(&text)).await
            }
            CommentJob::Ruling { repository, number, review_thread, finding, earlier_head } => {
                let body = markdown::ruling(&masked(*finding)?, earlier_head.as_deref());
                self.reply(
                    &Effect::of(&self.table, &("ruling", &envelope.run)),
                    &repository,
                    number,
                    review_thread,
                    &body,
                )
                .await
            }
            CommentJob::Diagnosis(diagnosis) => self.diagnose(&self.run(&envelope.run).await?, diagnosis).await,
        })
    }

    /// Halts the run, so that the next pass writes only the check, as a hold. If that fails too, nothing more is tried.
    async fn give_up(&self, envelope: &Envelope, failure: &Failure) -> Result<(), Failure> {
        if envelope.payload_ref.is_some() || has_failed(&Progress::load(&self.table, &envelope.run).await?) {
            return Ok(());
        }
        Progress::halt(&self.table, &*self.queue, &envelope.run, Halt::at(Stage::Post, failure)).await
    }
}

impl Post {
    /// The run, under its repository's latest name. GitHub redirects an old name only until something else takes it.
    async fn run(&self, id: &RunId) -> Result<Run, Failure> {
        let mut run = Run::load(&self.table, id).await?;
        if let Some(name) = Pull::load(&self.table, &run.target).await?.repository_name {
            run.target.repository.name = name;
        }
        Ok(run)
    }

    async fn reconcile(&self, run: &Run) -> Result<(), Failure> {
        let Some(name) = run.check_name() else { return Ok(()) };
        self.note_team(run).await?;
        let lease = Run::head_key(&run.target.repository, &run.head, format!("lease#{name}"));
        let shown = self.table.exclusively(&lease, LEASE, self.reconcile_check(run, name)).await?;
        let pull = Pull::load(&self.table, &run.target).await?;
        let groups: Vec<_> = pull.groups.iter().map(|group| Envelope::nudge(Stage::Post, group)).collect();
        if !groups.is_empty() {
            self.queue.send(&groups).await?;
        }
        // Anything that supersedes the run after this point also queues another pass.
        let Some(shown) = shown else { return Open::close(&self.table, &run.id).await };
        if shown.report.is_none() {
            return Ok(());
        }
        let finished = match run.target.number().filter(|_| !run.is_placeholder) {
            Some(number) => {
                self.table.exclusively(&run.target.key("lease"), LEASE, self.reconcile_pull(run, number)).await?
            }
            None => true,
        };
        if finished { self.finish(run, &shown).await } else { Ok(()) }
    }

    /// Returns whether nothing is left to post.
    async fn reconcile_pull(&self, run: &Run, number: u64) -> Result<bool, Failure> {
        let RunStatus { progress, report } = RunStatus::of(&self.table, run).await?;
        let (Some(report), true) = (report, run.is_live(&self.table).await?) else { return Ok(false) };
        let verdict = PullVerdict { run, number, progress: &progress, report: &report };
        if has_failed(&progress) {
            return self.withdraw_reviews(&verdict).await.map(|()| true);
        }
        // A run that was cut short is still decided, on the answers that it has. Its one review must wait for that.
        if progress.halt.as_ref().is_some_and(|halt| halt.stage.is_none()) && progress.current().is_none() {
            if progress.decided.is_none() {
                self.withdraw_reviews(&verdict).await?;
            }
            return Ok(false);
        }
        let left = progress.decided.as_ref().map(|decided| decided.summary_due.since(self.table.now()));
        if let Some(left) = left.filter(|left| !left.is_zero() && progress.summary.is_none()) {
            return Err(Failure::wait(left, "a summary may yet come"));
        }
        self.reconcile_review(&verdict).await?;
        ignoring_permanent_failure(ignoring_lock(self.mention_agent(run, number, &report).await))?;
        ignoring_permanent_failure(self.file_follow_ups(run, number, &report).await)?;
        Ok(true)
    }

    async fn finish(&self, run: &Run, shown: &RunStatus) -> Result<(), Failure> {
        if shown.report.iter().flat_map(|report| &report.reasons).any(|reason| reason.code == Code::Disagreement) {
            tracing::error!("the stored decision and the stored facts disagree");
            Metric::VerdictDisagreements.record(1.0);
        }
        if shown.progress.posted.is_none() {
            let now = self.table.now();
            Progress::update(&self.table, &run.id, |progress| progress.posted = progress.posted.or(Some(now))).await?;
            Metric::SecondsToVerdict.record(now.since(run.started).as_secs_f64());
        }
        Open::close(&self.table, &run.id).await
    }
}

fn has_failed(progress: &Progress) -> bool {
    progress.halt.as_ref().is_some_and(|halt| halt.stage == Some(Stage::Post))
}

/// A locked conversation takes no comments. Someone chose that, so it is no failure.
fn ignoring_lock(written: Result<(), Failure>) -> Result<(), Failure> {
    match written {
        Err(failure) if is_locked(&failure) => {
            tracing::info!("the conversation is locked, so a comment was left out");
            Ok(())
        }
        written => written,
    }
}
