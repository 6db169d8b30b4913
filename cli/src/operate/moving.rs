//! `gavel move`

use std::process::ExitCode;

use clap::Args;
use gavel_operator::move_to_stack;

use super::{draw, tell};
use crate::output::Format;
use crate::place::{DEFAULT_STACK, server_directory};

#[derive(Args)]
#[command(after_help = "It stops the server. If it is cut short, run it again.")]
pub struct Move {
    /// A stack that is deployed, and on which `gavel setup` has not run
    #[arg(long, env = "GAVEL_STACK", value_name = "NAME", default_value = DEFAULT_STACK)]
    stack: String,
    #[command(flatten)]
    format: Format,
}

impl Move {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let moved = move_to_stack(&server_directory()?, &self.stack, &tell).await?;
        self.format.print(&moved, |page| draw(page, &moved))?;
        Ok(ExitCode::SUCCESS)
    }
}
