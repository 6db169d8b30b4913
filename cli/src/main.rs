//! The `gavel` command. It exits 0, 1 or 3 for a verdict, and 2 whenever it could not do what was asked.

mod error;
mod output;
mod place;
mod reference;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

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
    /// Print a completion script for a shell
    Completions(reference::Completions),
}

impl Command {
    async fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Command::Completions(command) => command.run(),
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    Cli::parse().command.run().await.unwrap_or_else(|error| error::show(&error))
}
