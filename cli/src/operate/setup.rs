//! `gavel setup`. Keys come from the environment, a file or standard input, and never from an argument.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use clap::Args;
use gavel_operator::Rotation;
use secrecy::SecretString;

use super::{GateArgs, tell};

/// Several times the largest RSA key.
const MAX_KEY_BYTES: u64 = 16_384;

#[derive(Args)]
#[command(after_help = "Model keys are taken from ANTHROPIC_API_KEY and OPENAI_API_KEY.")]
pub struct Setup {
    #[command(flatten)]
    wanted: gavel_operator::Setup,
    /// Replace a secret, with no downtime
    #[arg(long, value_name = "SECRET")]
    rotate: Option<Rotation>,
    #[command(flatten)]
    on: GateArgs,
}

impl Setup {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let wanted = gavel_operator::Setup { rotate: self.rotate, ..self.wanted };
        let key = app_key(&wanted)?;
        self.on.print(&self.on.place.gate().await?.set_up(&wanted, key, &tell).await?)?;
        Ok(ExitCode::SUCCESS)
    }
}

/// The content of the file that `--app-key` names.
pub fn app_key(wanted: &gavel_operator::Setup) -> anyhow::Result<Option<SecretString>> {
    let read = |path: &Path| read_key(path).with_context(|| format!("{} can't be read", path.display()));
    Ok(wanted.app_key.as_deref().map(read).transpose()?.map(Into::into))
}

fn read_key(path: &Path) -> io::Result<String> {
    let source: Box<dyn Read> = if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    io::read_to_string(source.take(MAX_KEY_BYTES))
}
