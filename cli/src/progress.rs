//! What is being waited for, on standard error: a spinner on a terminal, and a few plain lines anywhere else.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use gavel_pipeline::{Delivery, Envelope, Failure, Stage, Table, Worker};
use gavel_records::Planned;
use gavel_verdict::count;
use indicatif::{ProgressBar, ProgressStyle};

use crate::output::{self, Page, Tone};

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

    fn await_answers(&self, answers: usize) {
        if self.bar.is_hidden() {
            return Page::for_stderr().line(Tone::Plain, format!("Waiting for {}", count(answers, "answer"))).tell();
        }
        let style = ProgressStyle::with_template("{spinner} Reviewing: {pos} of {len} answers, {elapsed}");
        self.bar.set_style(style.expect("a fixed template parses"));
        self.bar.set_length(answers as u64);
        self.bar.enable_steady_tick(Duration::from_millis(120));
    }
}

pub fn announce_wait(failure: &Failure, wait: Duration) {
    output::note(format!("{failure}; trying again in {}", count(wait.as_secs_f64().ceil() as usize, "second")));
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
        match self.stage() {
            Stage::Dispatch => {
                let planned = Planned::find(&self.table, &delivery.envelope.run).await?;
                planned.iter().filter(|plan| plan.tasks > 0).for_each(|plan| self.progress.await_answers(plan.tasks));
            }
            Stage::Review => self.progress.bar.inc(1),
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
