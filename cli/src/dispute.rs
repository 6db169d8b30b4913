//! `gavel dispute`: a model judges whether one finding of a review on this machine is true.

use std::fs::File;
use std::process::ExitCode;

use anyhow::{Context, anyhow, ensure};
use clap::Args;
use gavel_appeals::ReviewedChange;
use gavel_change::Change;
use gavel_dispatch::GitHubSource;
use gavel_pipeline::{EventId, RunId, Table};
use gavel_records::{Audit, Run};
use gavel_render::{terminal, wording};
use gavel_verdict::{Act, FindingId, ReportedFinding, listed};

use crate::error::hinted;
use crate::output::{self, Format};
use crate::remote_pull::RemotePull;
use crate::review::{Edited, Files, Snapshot};
use crate::stages::{self, Jobs, Stages};
use crate::{checkout, identity, local_act, place};

/// As in a comment. A reason only says where to look.
const REASON_BYTES: usize = 500;

#[derive(Args)]
pub struct Dispute {
    /// The finding, such as F3
    id: FindingId,
    /// Why it is false, and where the code is that shows it
    reason: String,
    /// The run that shows the finding [default: the latest review made from this branch]
    #[arg(long)]
    run: Option<RunId>,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    format: Format,
}

impl Dispute {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        ensure!(!self.reason.trim().is_empty(), "a dispute needs a reason");
        ensure!(self.reason.trim().len() <= REASON_BYTES, "a reason has at most {REASON_BYTES} bytes");
        let table = place::local_table()?;
        let (run, act) = local_act::on_finding(&table, self.run.as_ref(), self.id, &self.reason).await?;
        let stages = Stages::from_env(&self.jobs).await?;

        // A second dispute waits here, and then finds the first one's ruling.
        let path = place::state_directory()?.join("dispute.lock");
        let lock = File::create(&path).and_then(|file| file.lock().map(|()| file));
        let _lock = lock.with_context(|| format!("{} can't be locked", path.display()))?;

        let ruled = self.ask(&stages, &table, &run, act.clone()).await?;
        let said = ruled.as_ref().map_or_else(Clone::clone, |finding| wording::ruling(finding) + ".");
        let audit = Audit { act, what: format!("dispute {}", self.id), answer: said.clone() };
        audit.record(&table, &run.target, &EventId::of(&stages::new_run_id())).await?;
        ruled.map_err(|why| anyhow!("{why}"))?;
        output::note(format!("{}: {said}", run.target));
        let report = stages::revise(&table, &run).await?;
        self.format.print(&report, |page| terminal::stored_report(page, &report, &run.policy))?;
        Ok(report.verdict.exit_code().into())
    }

    /// The judge reads the files as they were reviewed.
    async fn ask(
        &self,
        stages: &Stages,
        table: &Table,
        run: &Run,
        act: Act,
    ) -> anyhow::Result<Result<ReportedFinding, String>> {
        if let Some(number) = run.target.number() {
            let address = format!("{}#{number}", run.target.repository.name).parse().map_err(anyhow::Error::msg)?;
            let RemotePull { repo, repository, .. } = RemotePull::open(address)?;
            ensure!(repository.id == run.target.repository.id, "that run was made with another GITHUB_API_URL");
            let (base, head) = (run.base.clone(), run.head.clone());
            let source = GitHubSource { repo, table: table.clone(), standards: Default::default(), base, head };
            return stages.dispute(table, run, source, self.id, act).await;
        }
        let git = checkout::git_here()?;
        if identity::repository(table, git.as_ref()).await?.id != run.target.repository.id {
            return Err(hinted(format!("run {} was made in another repository", run.id), "dispute it from there"));
        }
        let (plan, change) =
            ReviewedChange::in_run(table, run).await?.map(|it| (it.plan, it.change)).unwrap_or_default();
        let whole: Option<Change> = table.load_if_whole(plan.whole).await?;
        if let Some(git) = git.as_ref().filter(|_| plan.change.is_some()) {
            refuse_if_edited(Edited::since(git, run, whole.as_ref().unwrap_or(&change))?)?;
        }
        let files = match &git {
            Some(git) if !run.base.is_empty() => Files::after(git, &run.base, whole.as_ref().unwrap_or(&change)),
            git => Files::for_diff(git.as_ref(), &change),
        };
        stages
            .dispute(table, run, Snapshot { change, whole, history: None, committed: None, files }, self.id, act)
            .await
    }
}

/// A finding gets one ruling, which must not be spent on files that lack the very guard that was just written.
fn refuse_if_edited(Edited { tracked, untracked }: Edited) -> anyhow::Result<()> {
    if !tracked.is_empty() {
        let message = format!("the judge would not see what was edited since that review: {}", listed(tracked));
        return Err(hinted(message, "review it again, and dispute the finding if it is still there"));
    }
    // A log or a saved report differs after every review, so it can't be a reason to refuse.
    if !untracked.is_empty() {
        output::note(format!("the judge does not see these untracked files as they are now: {}", listed(untracked)));
    }
    Ok(())
}
