//! `gavel waive`: a person sets a finding aside, on the record, until its code changes.

use std::collections::BTreeSet;
use std::process::ExitCode;

use anyhow::{anyhow, ensure};
use clap::Args;
use gavel_dispatch::facts;
use gavel_pipeline::{RunId, Table};
use gavel_records::{Audit, Command, Pull, Run};
use gavel_render::terminal;
use gavel_verdict::{Act, Facts, FindingId};

use crate::error::hinted;
use crate::output::{self, Format};
use crate::place::PlaceArgs;
use crate::{checkout, operate, place, review, stages, stored};

#[derive(Args)]
pub struct Waive {
    /// The finding, such as F3
    id: FindingId,
    /// Why it should not block. It is kept with the waiver
    reason: String,
    /// The run that shows the finding [default: the latest review made from this branch]
    #[arg(long)]
    run: Option<RunId>,
    #[command(flatten)]
    place: PlaceArgs,
    #[command(flatten)]
    format: Format,
}

impl Waive {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        ensure!(!self.reason.trim().is_empty(), "a waiver needs a reason");
        let Some(stack) = self.place.stack() else { return self.on_this_machine(&place::local_table()?).await };
        let run = self
            .run
            .ok_or_else(|| hinted("a waiver on a stack needs --run RUN", "the check shows the whole command"))?;
        operate::order(stack, &run, Command::Waive { finding: self.id, reason: self.reason.trim().into() }, self.format)
            .await
    }

    async fn on_this_machine(&self, table: &Table) -> anyhow::Result<ExitCode> {
        let git = checkout::git_here()?;
        let run = match &self.run {
            Some(id) => stored::find(table, id).await?,
            None => {
                // Every ledger has an F1, so the latest run of some other work will not do.
                let (here, branch) =
                    (checkout::repository(git.as_ref()), git.as_ref().map(|git| git.branch()).transpose()?.flatten());
                let is_ours = |run: &Run| {
                    run.target.repository.id == here.id && review::is_ledger_of(&run.target.subject, branch.as_deref())
                };
                let none = || hinted("no recent review was made from here", "name the run with --run RUN");
                stored::latest(table, is_ours).await?.ok_or_else(none)?
            }
        };
        let run = newest_round(table, run, self.id).await?;
        let login = || ["USER", "USERNAME"].into_iter().find_map(|name| std::env::var(name).ok());
        let who = git.map(|git| git.user()).or_else(login).unwrap_or_else(|| "unknown".into());
        let act = Act {
            who,
            when: table.now().to_string(),
            why: self.reason.trim().into(),
            operator: true,
            ..Act::default()
        };

        let answer = gavel_dispatch::waive(table, &run, self.id, act.clone()).await?;
        let (Ok(said) | Err(said)) = answer.clone();
        Audit { act, what: format!("waive {}", self.id), answer: said }
            .record(table, &run.target, &gavel_pipeline::EventId::of(&stages::new_run_id()))
            .await?;
        output::note(format!("{}: {}", run.target, answer.map_err(|why| anyhow!("{why}"))?));
        let report = stages::revise(table, &run).await?;
        self.format.print(&report, |page| terminal::stored_report(page, &report))?;
        Ok(report.verdict.exit_code().into())
    }
}

/// A waiver of an older round would print a verdict that is out of date. It goes to the newest round instead, if the
/// finding is there as the user saw it.
async fn newest_round(table: &Table, named: Run, id: FindingId) -> anyhow::Result<Run> {
    let Some(newest) = Pull::load(table, &named.target).await?.run.filter(|newest| *newest != named.id) else {
        return Ok(named);
    };
    let newest = stored::find(table, &newest).await?;
    let versions = |facts: Option<Facts>| -> BTreeSet<_> {
        let findings = facts.into_iter().flat_map(|facts| facts.findings).filter(|finding| finding.id == id);
        findings.map(|finding| (finding.code, finding.reported.gravity())).collect()
    };
    if versions(facts(table, &named).await?) != versions(facts(table, &newest).await?) {
        let message = format!("run {} is superseded, and {id} is not the same in the newest round", named.id);
        return Err(hinted(
            message,
            format!("read it with `gavel explain {0}`, and waive it with --run {0}", newest.id),
        ));
    }
    output::note(format!("run {} is superseded, so this applies to the newest round, {}", named.id, newest.id));
    Ok(newest)
}
