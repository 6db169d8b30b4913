//! `gavel eval`: the configured reviewers over labelled changes. Each has a fresh store, so nothing is remembered.

mod labels;
mod measure;
mod score;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::Args;
use gavel_plan::LocalRun;
use gavel_records::{Subject, Target};
use gavel_verdict::Policy;

use self::labels::Case;
use self::score::{Scored, Scores};
use crate::committed::Committed;
use crate::output::{self, Format, Page, Tone};
use crate::progress::Progress;
use crate::review::{Files, Snapshot};
use crate::stages::{Jobs, Stages, new_run_id};
use crate::{checkout, input};

#[derive(Args)]
pub struct Eval {
    /// Label files, or directories of them
    #[arg(value_name = "LABELS", required = true)]
    labels: Vec<PathBuf>,
    /// Holds a clone of each repository, at OWNER/NAME or NAME
    #[arg(long, value_name = "DIR")]
    clones: PathBuf,
    /// The policy to measure [default: Gavel's defaults]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// How many lines from a label a finding may be, and still be at it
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
        let cases = labels::read(&self.labels, &self.clones)?;
        let mut changes = Vec::new();
        for (index, case) in cases.iter().enumerate() {
            output::to_stderr(
                Page::for_stderr().line(Tone::Plain, format!("{} of {}: {}", index + 1, cases.len(), case.name)),
            );
            changes.push(self.review(&stages, case, policy.clone()).await.with_context(|| case.name.clone())?);
        }
        let scores = Scores::of(changes);
        self.format.print(&scores, |page| scores.draw(page))?;
        Ok(ExitCode::SUCCESS)
    }

    async fn review(&self, stages: &Stages, case: &Case, policy: Policy) -> anyhow::Result<Scored> {
        let Case { name, git, labels } = case;
        let (base, head) = (&labels.merge_base_sha, &labels.head_sha);
        // Today's authority docs might describe the very bug.
        let (committed, _) = Committed::read(git, base, Some(policy.clone())).await?;
        let source = Snapshot {
            change: git.change(base, Some(head))?,
            committed: Some(committed),
            files: Files::commit(git, head),
        };
        let run = LocalRun {
            id: new_run_id(),
            target: Target { repository: checkout::repository(Some(git)), subject: Subject::Local(name.clone()) },
            head: head.clone().into(),
            base: base.clone().into(),
            base_branch: git.default_branch()?.map(|branch| branch.name).unwrap_or_default(),
            author: String::new(),
            policy,
        };
        let report = stages.review_afresh(run, source, &Progress::new()).await?;
        Ok(Scored::of(name, labels, report, self.slack))
    }
}
