//! What other tools read to work with Gavel: completion scripts and JSON Schemas.

use std::process::ExitCode;

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::{Cli, output};

#[derive(Args)]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "gavel", &mut script);
        output::verbatim(&script)?;
        Ok(ExitCode::SUCCESS)
    }
}
