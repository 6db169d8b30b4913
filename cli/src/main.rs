//! The `gavel` command. It exits 0, 1 or 3 for a verdict, and 2 whenever it could not do what was asked.

mod checkout;
mod committed;
mod config;
mod decide;
mod demo;
mod dispute;
mod error;
mod eval;
mod explain;
mod identity;
mod input;
mod interrupted;
mod local_act;
mod misplaced;
mod operate;
mod output;
mod place;
mod progress;
mod reference;
mod remote_pull;
mod replay;
mod review;
mod serve;
mod stages;
mod stored;
mod wait;
mod waive;
mod watch;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// A merge gate for GitHub pull requests: models report findings, code computes the verdict.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit codes: 0 approve, 1 request changes, 3 hold, 2 a wrong call or unreadable input."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Review the working tree, what is staged, commits, a diff or a pull request
    Review(review::Review),
    /// Compute the verdict from reviewers' answers, with no model
    Decide(decide::Decide),
    /// Watch a model's approval being overruled; needs no key or network
    Demo(demo::Demo),
    /// Show a run's reasons, and what each model said
    Explain(explain::Explain),
    /// Show which stored verdicts another policy would flip
    Replay(replay::Replay),
    /// Have a model judge whether a finding is true
    Dispute(dispute::Dispute),
    /// Set a finding aside, until its code changes
    Waive(waive::Waive),
    /// Wait for the deployed App's verdict on a pull request
    Wait(wait::Wait),
    /// Serve a page on loopback that shows runs as they happen
    Observe(watch::Observe),
    /// List the newest runs
    Runs(watch::Runs),
    /// Sum model calls, tokens and dollars by month, installation and repository
    Usage(watch::Usage),
    /// Measure the reviewers on this repository's history, or on labelled changes
    Eval(eval::Eval),
    /// Write a short policy to start from
    Init(config::Init),
    /// Work with the policy
    #[command(subcommand)]
    Config(config::Config),
    /// Print a JSON Schema
    Schema(reference::Schema),
    /// Run the gate on this machine; the first start creates its GitHub App
    Serve(serve::Serve),
    /// Move this machine's server to a deployed stack, with its App and all that it remembers
    Move(operate::Move),
    /// Create the GitHub App and store the keys of a stack or a server, or rotate them
    Setup(operate::Setup),
    /// Exercise a stack or a server, or this machine's models, and say how to fix what fails
    Doctor(operate::Doctor),
    /// Review the pull requests that were open before Gavel was installed
    Backfill(operate::Backfill),
    /// Replay the tasks that a stack or a server gave up on
    Redrive(operate::Redrive),
    /// Approve a pull request, its plan or its spec, as the operator
    Approve(operate::Approve),
    /// Lift a hold, as the operator; a blocker is never lifted
    Override(operate::Override),
    /// Print a completion script for a shell
    Completions(reference::Completions),
}

impl Command {
    async fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Command::Review(command) => command.run().await,
            Command::Decide(command) => command.run().await,
            Command::Demo(command) => command.run().await,
            Command::Explain(command) => command.run().await,
            Command::Replay(command) => command.run().await,
            Command::Dispute(command) => command.run().await,
            Command::Waive(command) => command.run().await,
            Command::Wait(command) => command.run().await,
            Command::Observe(command) => command.run().await,
            Command::Runs(command) => command.run().await,
            Command::Usage(command) => command.run().await,
            Command::Eval(command) => command.run().await,
            Command::Init(command) => command.run(),
            Command::Config(command) => command.run(),
            Command::Schema(command) => command.run(),
            Command::Serve(command) => command.run().await,
            Command::Move(command) => command.run().await,
            Command::Setup(command) => command.run().await,
            Command::Doctor(command) => command.run().await,
            Command::Backfill(command) => command.run().await,
            Command::Redrive(command) => command.run().await,
            Command::Approve(command) => command.run().await,
            Command::Override(command) => command.run().await,
            Command::Completions(command) => command.run(Cli::command()),
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    Cli::parse().command.run().await.unwrap_or_else(|error| error::show(&error))
}
