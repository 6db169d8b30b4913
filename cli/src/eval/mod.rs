//! `gavel eval`: the configured reviewers over past changes. Each has a fresh store, so no finding is carried over.

mod history;
mod labels;
mod measure;
mod past_run;
mod score;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::Args;
use gavel_verdict::Policy;

use self::history::Trial;
use self::labels::Case;
use self::past_run::past_run;
use self::score::{Scored, Scores};
use crate::input;
use crate::output::{self, Format, Page, Tone};
use crate::progress::Progress;
use crate::stages::{Jobs, Stages};

#[derive(Args)]
pub struct Eval {
    /// Label files, or directories of them
    #[arg(value_name = "LABELS", required_unless_present = "history", requires = "clones")]
    labels: Vec<PathBuf>,
    /// Holds a clone of each labelled repository, at OWNER/NAME or NAME
    #[arg(long, value_name = "DIR")]
    clones: Option<PathBuf>,
    /// Needs no labels: review this repository's changes that were later reverted or blamed, and ordinary ones
    #[arg(long, conflicts_with_all = ["labels", "clones"])]
    history: bool,
    #[command(flatten)]
    trial: Trial,
    /// The policy to measure [default: Gavel's defaults]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// How many lines from a label or a fix a finding may be, and still be at it
    #[arg(long, value_name = "LINES", default_value_t = 3)]
    slack: u32,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    format: Format,
}

impl Eval {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let stages = Stages::from_env(&self.jobs).await?;
        let policy = self.config.as_deref().map(input::policy).transpose()?.unwrap_or_default();
        let policy = stages.admit(Policy { summary: false, ..policy })?;
        if let Some(clones) = &self.clones {
            let scores = self.score(&stages, &policy, clones).await?;
            self.format.print(&scores, |page| scores.draw(page))?;
        } else {
            let results = self.trial.run(stages, policy, self.slack).await?;
            self.format.print(&results, |page| results.draw(page))?;
        }
        Ok(ExitCode::SUCCESS)
    }

    async fn score(&self, stages: &Stages, policy: &Policy, clones: &Path) -> anyhow::Result<Scores> {
        let cases = labels::read(&self.labels, clones)?;
        let mut changes = Vec::new();
        for (index, case) in cases.iter().enumerate() {
            output::to_stderr(
                Page::for_stderr().line(Tone::Plain, format!("{} of {}: {}", index + 1, cases.len(), case.name)),
            );
            changes.push(self.review(stages, case, policy).await.with_context(|| case.name.clone())?);
        }
        Ok(Scores::of(changes))
    }

    async fn review(&self, stages: &Stages, case: &Case, policy: &Policy) -> anyhow::Result<Scored> {
        let Case { name, git, labels } = case;
        let (run, source) = past_run(git, &labels.merge_base_sha, &labels.head_sha, policy).await?;
        let report = stages.review_afresh(run, source, &Progress::new()).await?;
        Ok(Scored::of(name, labels, report, self.slack))
    }
}
