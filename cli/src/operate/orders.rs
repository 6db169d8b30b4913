//! Decisions made with the operator's credentials. Each is audited under the operator's name.

use std::process::ExitCode;

use clap::{Args, ValueEnum};
use gavel_pipeline::RunId;
use gavel_records::Command;

use super::{GateArgs, draw, exit};
use crate::output::Format;
use crate::place::PlaceArgs;

#[derive(Args)]
#[command(after_help = "Exits 1 if it is refused.")]
pub struct Approve {
    /// What to approve [default: the pull request]
    what: Option<Text>,
    /// Why the pull request is approved, for the record
    #[arg(long, conflicts_with = "what")]
    reason: Option<String>,
    /// The run, as its check names it
    #[arg(long)]
    run: RunId,
    #[command(flatten)]
    on: GateArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Text {
    Plan,
    Spec,
}

impl Approve {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let command = match self.what {
            Some(Text::Plan) => Command::ApprovePlan,
            Some(Text::Spec) => Command::ApproveSpec,
            None => Command::ApprovePull { reason: self.reason.unwrap_or_default() },
        };
        order(&self.on.place, &self.run, command, self.on.format).await
    }
}

#[derive(Args)]
#[command(after_help = "Exits 1 if it is refused.")]
pub struct Override {
    /// Why, for the record
    #[arg(value_parser = some_reason)]
    reason: String,
    /// The run, as its check names it
    #[arg(long)]
    run: RunId,
    #[command(flatten)]
    on: GateArgs,
}

impl Override {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        order(&self.on.place, &self.run, Command::Override { reason: self.reason }, self.on.format).await
    }
}

/// Has the gate carry out `command`, and prints its answer.
pub async fn order(place: &PlaceArgs, run: &RunId, command: Command, format: Format) -> anyhow::Result<ExitCode> {
    let answer = place.gate().await?.order(run, command).await?;
    format.print(&answer, |page| draw(page, &answer.answer))?;
    Ok(exit(!answer.refused))
}

fn some_reason(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|reason| !reason.is_empty()).ok_or("an override needs a reason")
}
