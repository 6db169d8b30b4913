//! What is being waited for, on standard error: a spinner on a terminal, and a few plain lines anywhere else.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use gavel_model::Activity;
use gavel_pipeline::{Delivery, Envelope, Failure, Stage, Table, Worker};
use gavel_records::{FailedCall, Planned, PlannedTask};
use gavel_verdict::{Reason, Report, count};
use indicatif::{ProgressBar, ProgressStyle};

use crate::output::{self, Page, Tone};

/// Without a terminal, a line shows this soon that the calls are alive, and then at doubling intervals.
const FIRST_SIGN_OF_LIFE: Duration = Duration::from_secs(10);
const RAREST_SIGN_OF_LIFE: Duration = Duration::from_mins(2);
/// `gavel explain` has them all.
const MOST_FAILURES: usize = 5;

#[derive(Clone)]
pub struct Progress {
    bar: ProgressBar,
    silent: bool,
}

impl Progress {
    pub fn new() -> Self {
        Self { bar: ProgressBar::new_spinner(), silent: false }
    }

    pub fn silent() -> Self {
        Self { bar: ProgressBar::hidden(), silent: true }
    }

    /// The same worker, with its work and its waits shown.
    pub fn watch(&self, table: &Table, worker: impl Worker + 'static) -> Arc<dyn Worker> {
        if self.silent {
            return Arc::new(worker);
        }
        Arc::new(Watched { worker, table: table.clone(), progress: self.clone() })
    }

    pub fn finish(&self) {
        self.bar.finish_and_clear();
    }

    /// Shows how much the models have written, for as long as it is awaited.
    pub async fn show_life(&self, activity: &Activity) -> Infallible {
        let (started, mut next_line) = (Instant::now(), FIRST_SIGN_OF_LIFE);
        loop {
            tokio::time::sleep(Duration::from_millis(250)).await;
            let received = match activity.tokens() {
                0 => "no text yet".to_owned(),
                tokens => format!("about {} received", count(tokens, "token")),
            };
            let elapsed = started.elapsed();
            if self.bar.is_hidden() && self.bar.length().is_some() && elapsed >= next_line {
                let line = format!("Still waiting after {} seconds, {received}", elapsed.as_secs());
                output::to_stderr(Page::for_stderr().line(Tone::Plain, line));
                next_line = elapsed + elapsed.min(RAREST_SIGN_OF_LIFE);
            }
            self.bar.set_message(received);
        }
    }

    /// Tells what the report leaves out: a provider's own words, and failures that a fallback made up for.
    pub fn tell_failures(&self, failed: &[FailedCall], report: &Report) {
        fn mentions(reasons: &[Reason], text: &str) -> bool {
            reasons.iter().any(|reason| reason.message.contains(text) || mentions(&reason.because, text))
        }
        let lasting: BTreeSet<_> =
            failed.iter().filter(|failed| failed.is_permanent).map(FailedCall::in_full).collect();
        let news = lasting.iter().filter(|text| !mentions(&report.reasons, text));
        self.bar.suspend(|| news.take(MOST_FAILURES).for_each(output::note));
    }

    fn await_answers(&self, answers: usize) {
        self.bar.set_length(answers as u64);
        if self.bar.is_hidden() {
            return output::to_stderr(
                Page::for_stderr().line(Tone::Plain, format!("Waiting for {}", count(answers, "answer"))),
            );
        }
        let style =
            ProgressStyle::with_template("{spinner} Reviewing: {pos} of {len} answers{prefix}, {elapsed}, {msg}");
        self.bar.set_style(style.expect("a fixed template parses"));
        self.bar.enable_steady_tick(Duration::from_millis(120));
    }
}

pub fn announce_wait(failure: &Failure, wait: Duration) {
    let wait = count(wait.as_secs_f64().ceil() as usize, "second");
    output::note(format!("{}; trying again in {wait}", failure.in_full().trim_end_matches('.')));
}

struct Watched<W> {
    worker: W,
    table: Table,
    progress: Progress,
}

#[async_trait]
impl<W: Worker> Worker for Watched<W> {
    fn stage(&self) -> Stage {
        self.worker.stage()
    }

    async fn work(&self, delivery: &Delivery) -> Result<(), Failure> {
        self.worker.work(delivery).await?;
        let Envelope { run, task, .. } = &delivery.envelope;
        match self.stage() {
            Stage::Dispatch => {
                let planned = Planned::find(&self.table, run).await?;
                planned.iter().filter(|plan| plan.tasks > 0).for_each(|plan| self.progress.await_answers(plan.tasks));
            }
            Stage::Review if PlannedTask::answer(&self.table, run, task).await?.is_some() => self.progress.bar.inc(1),
            Stage::Lookup => self.progress.bar.set_prefix(" with look-ups"),
            _ => {}
        }
        Ok(())
    }

    async fn announce_retry(&self, envelope: &Envelope, wait: Duration, failure: &Failure) -> Result<(), Failure> {
        self.progress.bar.suspend(|| announce_wait(failure, wait));
        self.worker.announce_retry(envelope, wait, failure).await
    }

    async fn give_up(&self, envelope: &Envelope, failure: &Failure) -> Result<(), Failure> {
        self.worker.give_up(envelope, failure).await
    }
}
