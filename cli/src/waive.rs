//! `gavel waive`: a person sets a finding aside, on the record, until its code changes.

use std::process::ExitCode;

use anyhow::{anyhow, ensure};
use clap::Args;
use gavel_pipeline::{RunId, Table};
use gavel_records::{Audit, Command, NotDone};
use gavel_render::terminal;
use gavel_verdict::FindingId;

use crate::error::hinted;
use crate::output::{self, Format};
use crate::place::PlaceArgs;
use crate::{local_act, operate, place, stages};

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
        if !self.place.names_gate() {
            return self.on_this_machine(&place::local_table()?).await;
        }
        let run = self
            .run
            .ok_or_else(|| hinted("a waiver on a gate needs --run RUN", "the check shows the whole command"))?;
        let command = Command::Waive { finding: self.id, reason: self.reason.trim().into() };
        operate::order(&self.place, &run, command, self.format).await
    }

    async fn on_this_machine(&self, table: &Table) -> anyhow::Result<ExitCode> {
        let (run, act) = local_act::on_finding(table, self.run.as_ref(), self.id, &self.reason).await?;
        let answer = NotDone::answer(gavel_dispatch::waive(table, &run, self.id, act.clone()).await)?;
        let (Ok(said) | Err(said)) = answer.clone();
        Audit { act, what: format!("waive {}", self.id), answer: said }
            .record(table, &run.target, &gavel_pipeline::EventId::of(&stages::new_run_id()))
            .await?;
        output::note(format!("{}: {}", run.target, answer.map_err(|why| anyhow!("{why}"))?));
        let report = stages::revise(table, &run).await?;
        self.format.print(&report, |page| terminal::stored_report(page, &report, &run.policy))?;
        Ok(report.verdict.exit_code().into())
    }
}
