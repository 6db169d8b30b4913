//! Computes the verdict and sends it on. Only then may a model summarise the findings that stop the change,
//! and its failure changes nothing.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use gavel_ask::{Asked, Asker, prompt};
use gavel_model::{Effort, ModelId, Request, has_thinking_tag};
use gavel_pipeline::{Delivery, Envelope, Failure, Queue, Stage, Table, Worker};
use gavel_records::{Decided, Halt, Progress, Run, Tally};
use gavel_verdict::{Facts, Reply, Report, Verdict};

/// Outlasts the function's time-out.
const CLAIM: Duration = Duration::from_secs(90);
const SUMMARY_TIMEOUT: Duration = Duration::from_secs(8);
const SUMMARY_TOKENS: u32 = 1_000;
const SUMMARY_BYTES: usize = 700;

pub struct Decide {
    pub table: Table,
    pub queue: Arc<dyn Queue>,
    pub asker: Arc<Asker>,
    /// With none, no summary is drafted.
    pub summary_model: Option<ModelId>,
}

#[async_trait]
impl Worker for Decide {
    fn stage(&self) -> Stage {
        Stage::Decide
    }

    async fn work(&self, delivery: &Delivery) -> Result<(), Failure> {
        let (table, id) = (&self.table, &delivery.envelope.run);
        let run = Run::load(table, id).await?;
        let Some(published) = Progress::load(table, id).await?.facts else { return Ok(()) };
        let facts: Facts = table.load(&published.facts).await?;
        let report = Report::new(&facts, &run.policy);

        // A run that made no call, or only revises its verdict, costs nothing.
        let is_fresh = published.revision == 1 && published.cost.calls > 0;
        // The review waits for its summary, and a passing review may be what lets the change merge.
        let is_stopped = report.verdict != Verdict::Approve && report.findings.iter().any(|one| one.status.stands());
        let model = self.summary_model.as_ref().filter(|_| run.policy.summary && is_fresh && is_stopped);
        let decided = Decided {
            revision: published.revision,
            verdict: report.verdict,
            next: report.next,
            at: table.now(),
            summary_due: table.now() + if model.is_some() { SUMMARY_TIMEOUT } else { Duration::ZERO },
        };
        let progress = Progress::update(table, id, |progress| {
            if progress.decided.as_ref().is_none_or(|earlier| earlier.revision < decided.revision) {
                let replaced = progress.decided.replace(decided.clone());
                progress.first_decided = progress.first_decided.take().or(replaced);
            }
        })
        .await?;
        let to_post = [Envelope::nudge(Stage::Post, id)];
        self.queue.send(&to_post).await?;

        let Some(model) = model.filter(|_| progress.summary.is_none()) else { return Ok(()) };
        let (summary, cost) =
            table.once(&Run::key(id, "summary"), CLAIM, self.draft(&run, model, &facts, &report)).await?;
        Progress::update(table, id, |progress| {
            (progress.summary, progress.summary_cost) = (Some(summary.clone()), cost)
        })
        .await?;
        self.queue.send(&to_post).await
    }

    async fn give_up(&self, envelope: &Envelope, failure: &Failure) -> Result<(), Failure> {
        Progress::halt(&self.table, &*self.queue, &envelope.run, Halt::at(Stage::Decide, failure)).await
    }
}

impl Decide {
    /// The text is empty if the model is slow, fails or answers with anything but prose.
    async fn draft(
        &self,
        run: &Run,
        model: &ModelId,
        facts: &Facts,
        report: &Report,
    ) -> Result<(String, Tally), Failure> {
        if !run.is_live(&self.table).await? {
            return Ok(Default::default());
        }
        let remarks = facts.ballots.iter().filter_map(|ballot| match &ballot.reply {
            Reply::Cast(cast) => Some(cast.summary.as_str()),
            _ => None,
        });
        let request = Request {
            system: prompt::SUMMARY.into(),
            user: prompt::summary(report, remarks),
            cache_points: Vec::new(),
            cache_life: Default::default(),
            schema: None,
            effort: Some(Effort::None),
            max_tokens: SUMMARY_TOKENS,
            timeout: SUMMARY_TIMEOUT,
        };
        let attempt = match self.asker.ask(run, &[model.to_string()], &request, false).await {
            Ok(Asked::Answered(attempt)) => attempt,
            Ok(Asked::Unaffordable(_)) => return Ok(Default::default()),
            Err(failure) => {
                tracing::warn!(%failure, "the review goes out without a summary");
                return Ok(Default::default());
            }
        };
        let text = attempt.text.split_whitespace().collect::<Vec<_>>().join(" ");
        let usable = attempt.stopped.is_none()
            && text.len() <= SUMMARY_BYTES
            && !text.starts_with(['{', '['])
            && !text.starts_with("```")
            && !has_thinking_tag(&text);
        Ok((if usable { text } else { String::new() }, attempt.call.tally()))
    }
}
