//! `gavel eval`: the configured reviewers over past changes. Each has a fresh store, so no finding is carried over.

mod billing;
mod history;
mod labels;
mod measure;
mod past_runs;
mod score;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::Args;
use gavel_verdict::Policy;

use self::billing::Billing;
use self::history::Trial;
use self::labels::Case;
use self::past_runs::PastRuns;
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
    /// The policy to measure [default: .github/gavel.toml on the default branch]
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
        let instead = self.config.as_deref().map(input::policy).transpose()?;
        if let Some(clones) = &self.clones {
            let scores = self.score(&stages, instead, clones).await?;
            self.format.print(&scores, |page| scores.draw(page))?;
        } else {
            let results = self.trial.run(stages, instead, self.slack).await?;
            self.format.print(&results, |page| results.draw(page))?;
        }
        Ok(ExitCode::SUCCESS)
    }

    async fn score(&self, stages: &Stages, instead: Option<Policy>, clones: &Path) -> anyhow::Result<Scores> {
        let cases = labels::read(&self.labels, clones)?;
        let mut repositories = HashMap::new();
        for Case { git, .. } in &cases {
            if !repositories.contains_key(git.root()) {
                let runs = PastRuns::of(git.clone(), instead.clone(), stages).await;
                repositories.insert(git.root(), runs.with_context(|| git.root().display().to_string())?);
            }
        }
        let (billing, mut changes) = (Billing::open()?, Vec::new());
        for (index, Case { name, git, labels }) in cases.iter().enumerate() {
            output::to_stderr(
                Page::for_stderr().line(Tone::Plain, format!("{} of {}: {name}", index + 1, cases.len())),
            );
            let review = async {
                let (run, source) = repositories[git.root()].between(&labels.merge_base_sha, &labels.head_sha).await?;
                billing.stages_for(stages, &run).review_afresh(run, source, &Progress::new()).await
            };
            changes.push(Scored::of(name, labels, review.await.with_context(|| name.clone())?, self.slack));
        }
        Ok(Scores::of(changes))
    }
}
