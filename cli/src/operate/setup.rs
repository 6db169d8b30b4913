//! `gavel setup`. Keys come from the environment, a file or standard input, and never from an argument.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use clap::Args;

use super::{StackArgs, tell};

/// Several times the largest RSA key.
const MAX_KEY_BYTES: u64 = 16_384;

#[derive(Args)]
#[command(after_help = "Model keys are taken from ANTHROPIC_API_KEY and OPENAI_API_KEY.")]
pub struct Setup {
    #[command(flatten)]
    wanted: gavel_operator::Setup,
    #[command(flatten)]
    on: StackArgs,
}

impl Setup {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let read = |path: &Path| read_key(path).with_context(|| format!("{} can't be read", path.display()));
        let key = self.wanted.app_key.as_deref().map(read).transpose()?.map(Into::into);
        self.on.print(&self.on.find().await?.set_up(&self.wanted, key, &tell).await?)?;
        Ok(ExitCode::SUCCESS)
    }
}

fn read_key(path: &Path) -> io::Result<String> {
    let source: Box<dyn Read> = if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    io::read_to_string(source.take(MAX_KEY_BYTES))
}
