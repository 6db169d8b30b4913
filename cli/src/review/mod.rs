//! `gavel review`: one change through the real stages, with its runs and ledger kept on this machine.

mod comment;
mod dry_run;
mod edited;
mod files;
mod history;
mod local;
mod pull;
mod selected;
mod selection;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::{ArgGroup, Args};
use gavel_pipeline::Table;
use gavel_plan::LocalRun;
use gavel_render::{terminal, workflow};
use gavel_verdict::{Policy, Severity};

use self::comment::OwnComment;
use self::dry_run::DryRun;
pub use self::edited::Edited;
pub use self::files::{Files, Reviewable};
pub use self::local::{Snapshot, between};
use self::selection::Selection;
pub use self::selection::is_ledger_of;
use crate::error::hinted;
use crate::output::{self, Format};
use crate::progress::Progress;
use crate::remote_pull::{PullAddress, RemotePull};
use crate::stages::{Jobs, Stages};
use crate::{input, place};

#[derive(Args)]
#[command(group = ArgGroup::new("change"))]
pub struct Review {
    #[command(flatten)]
    selection: Selection,
    /// Review a unified diff; `-` is standard input
    #[arg(long, value_name = "FILE", group = "change")]
    diff: Option<PathBuf>,
    /// Review a pull request, read with GITHUB_TOKEN or else gh's token
    #[arg(long, value_name = "URL", group = "change")]
    pr: Option<PullAddress>,
    /// Check that the change does the task in FILE, and nothing else; `-` is standard input
    #[arg(long, value_name = "FILE")]
    intent: Option<PathBuf>,
    /// Keep the result on the pull request, in one advisory comment
    #[arg(long, requires = "pr", conflicts_with_all = ["base", "staged", "head", "commit", "diff", "paths"])]
    post: bool,
    /// Write the findings to FILE as commands that GitHub Actions shows as annotations
    #[arg(long, value_name = "FILE")]
    annotations: Option<PathBuf>,
    /// List the files, the calls and the likely cost. Asks no model, and stores nothing
    #[arg(long, conflicts_with_all = ["post", "annotations"])]
    dry_run: bool,
    /// The policy [default: .github/gavel.toml on the default branch]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The lowest severity that blocks, in place of the policy's `threshold`: low, medium, high or critical
    #[arg(long, value_name = "SEVERITY")]
    threshold: Option<Severity>,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    format: Format,
}

impl Review {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let config = self.config.as_deref();
        input::stdin_at_most_once(self.diff.as_deref().into_iter().chain(config).chain(self.intent.as_deref()))?;
        let stages =
            if self.dry_run { Stages::for_forecasts(&self.jobs)? } else { Stages::from_env(&self.jobs).await? };
        let open_table = if self.dry_run { place::scratch_table } else { place::local_table };
        let Some(address) = self.pr.clone() else {
            let table = open_table()?;
            let (run, source) = match &self.diff {
                Some(path) => local::diff(&table, path, config).await?,
                None => local::selected(&table, &self.selection, config).await?,
            };
            return self.review(&stages, &table, run, source, None).await;
        };

        let remote = RemotePull::open(address)?;
        if self.post && !remote.has_token {
            return Err(hinted(
                "--post needs a token",
                "run `gh auth login`, or set GITHUB_TOKEN to one that may comment",
            ));
        }
        let table = open_table()?;
        let (run, source) = pull::open(&remote, &table, config).await?;
        let comment = if self.post { Some(OwnComment::find(&remote, &table).await?) } else { None };
        self.review(&stages, &table, run, source, comment).await
    }

    async fn review(
        &self,
        stages: &Stages,
        table: &Table,
        run: LocalRun,
        source: impl Reviewable,
        comment: Option<OwnComment<'_>>,
    ) -> anyhow::Result<ExitCode> {
        let policy = Policy { threshold: self.threshold.or(run.policy.threshold), ..run.policy };
        let mut run = LocalRun { policy: stages.admit(policy)?, ..run };
        let intent = run.policy.intent_reviewer(&run.base_branch);
        if let Some(path) = &self.intent {
            let hint = "remove `intent = false`, or list a reviewer named `intent` under [[reviewers]]";
            intent.as_ref().ok_or_else(|| hinted("the policy has no reviewer for --intent", hint))?;
            run.stated.task = input::task(path)?;
        }
        if self.dry_run {
            let dry_run = DryRun::of(&run, stages.forecast(table, run.clone(), source).await?);
            self.format.print(&dry_run, |page| dry_run.draw(page))?;
            return Ok(ExitCode::SUCCESS);
        }
        let warning = comment.as_ref().and_then(OwnComment::warning);
        warning.iter().for_each(output::note);
        let (run, mut report) = stages.review(table, run, source, &Progress::new()).await?;
        comment.iter().for_each(|comment| comment.hold_if_lost(&mut report));
        self.format.print(&report, |page| terminal::stored_report(page, &report, &run.policy))?;
        let mut standing = report.findings.iter().filter(|finding| finding.status.stands());
        if run.stated.is_none() && intent.is_some_and(|it| standing.any(|one| one.reviewers.contains(&it.name))) {
            output::note("a finding about the task stays open until a review with --intent FILE finds it fixed");
        }
        if let Some(path) = &self.annotations {
            let commands = workflow::annotations(&report, warning.as_deref());
            fs::write(path, commands).with_context(|| format!("{} can't be written", path.display()))?;
        }
        if let Some(comment) = comment {
            comment.post(&run, &report).await?;
        }
        Ok(report.verdict.exit_code().into())
    }
}
