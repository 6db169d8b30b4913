//! `gavel doctor`, `gavel backfill` and `gavel redrive`.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use clap::Args;
use gavel_model::{Efforts, Prices};
use gavel_operator::check_local_models;

use super::{GateArgs, exit, tell};
use crate::error::hinted;
use crate::stages::models_from_env;

#[derive(Args)]
struct Repositories {
    /// Look only at this repository; may be repeated
    #[arg(long = "repo", value_name = "OWNER/NAME")]
    only: Vec<String>,
}

#[derive(Args)]
#[command(after_help = "Exits 1 if a check fails.")]
pub struct Doctor {
    /// Send each model of this machine's settings a tiny review, instead of checking a gate
    #[arg(long, conflicts_with = "only")]
    local: bool,
    #[command(flatten)]
    repositories: Repositories,
    #[command(flatten)]
    on: GateArgs,
}

impl Doctor {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let checkup = if self.local {
            let (roster, providers) = models_from_env().await?;
            check_local_models(&roster, &providers, Efforts::from_env()?, &Prices::from_env()?).await
        } else {
            self.on.place.gate().await?.doctor(&self.repositories.only).await?
        };
        self.on.print(&checkup)?;
        Ok(exit(checkup.healthy))
    }
}

#[derive(Args)]
pub struct Backfill {
    /// Go ahead without asking
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    repositories: Repositories,
    #[command(flatten)]
    on: GateArgs,
}

impl Backfill {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let gate = self.on.place.gate().await?;
        let mut plan = gate.plan_backfill(&self.repositories.only).await?;
        tell(&plan.to_string());
        if !plan.pulls.is_empty() && (self.yes || confirmed()?) {
            gate.backfill(&mut plan, &tell).await?;
        }
        self.on.format.print(&plan, |page| super::draw(page, format!("Sent for review: {}.", plan.sent)))?;
        Ok(ExitCode::SUCCESS)
    }
}

fn confirmed() -> anyhow::Result<bool> {
    if !io::stdin().is_terminal() {
        return Err(hinted("nothing was sent, since there is no terminal to ask at", "pass --yes to go ahead"));
    }
    tell("Review them? [y/N]");
    let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

#[derive(Args)]
#[command(after_help = "Exits 1 if a dead letter is left.")]
pub struct Redrive {
    #[command(flatten)]
    on: GateArgs,
}

impl Redrive {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let redriven = self.on.place.gate().await?.redrive().await?;
        self.on.print(&redriven)?;
        Ok(exit(redriven.unreadable == 0))
    }
}
