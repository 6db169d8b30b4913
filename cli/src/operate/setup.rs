//! `gavel setup`. Keys come from the environment, a file or standard input, and never from an argument.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::{Args, ValueEnum};
use gavel_operator::{MAX_APP_NAME, Rotation};

use super::{StackArgs, tell};

/// Several times the largest RSA key.
const MAX_KEY_BYTES: u64 = 16_384;

#[derive(Args)]
#[command(after_help = "Model keys are taken from ANTHROPIC_API_KEY and OPENAI_API_KEY.")]
pub struct Setup {
    /// The organisation that will own the App [default: the first App's owner, or else the person signed in to GitHub]
    #[arg(long)]
    org: Option<String>,
    /// Create an App for each persona, instead of one for all
    #[arg(long)]
    four_apps: bool,
    /// The App's name, which must be free on GitHub [default: after the first App, or else gavel- and six characters]
    #[arg(long, value_parser = app_name)]
    name: Option<String>,
    /// Let other accounts install the App; only GAVEL_ALLOWED_OWNERS are served
    #[arg(long)]
    public: bool,
    /// The port of the page on 127.0.0.1 [default: any free one]
    #[arg(long)]
    port: Option<u16>,
    /// The id of the team that may bypass the check, for the printed ruleset
    #[arg(long, value_name = "ID")]
    bypass_team: Option<u64>,
    /// Replace a secret, with no downtime
    #[arg(long, value_name = "SECRET")]
    rotate: Option<Secret>,
    /// Store a private key that was generated on GitHub; - reads standard input
    #[arg(long, value_name = "FILE")]
    app_key: Option<PathBuf>,
    /// The App that the key is of, if the stack does not have that App yet
    #[arg(long, value_name = "ID", requires = "app_key")]
    app_id: Option<u64>,
    #[command(flatten)]
    on: StackArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Secret {
    WebhookSecret,
    ModelKey,
}

impl Setup {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let read = |path: &Path| read_key(path).with_context(|| format!("{} can't be read", path.display()));
        let wanted = gavel_operator::Setup {
            four_apps: self.four_apps,
            org: self.org,
            name: self.name,
            public: self.public,
            port: self.port.unwrap_or(0),
            bypass_team: self.bypass_team,
            app_key: self.app_key.as_deref().map(read).transpose()?.map(Into::into),
            app_id: self.app_id,
            rotate: self.rotate.map(|secret| match secret {
                Secret::WebhookSecret => Rotation::WebhookSecret,
                Secret::ModelKey => Rotation::ModelKey,
            }),
        };
        self.on.print(&self.on.find().await?.set_up(&wanted, &tell).await?)?;
        Ok(ExitCode::SUCCESS)
    }
}

fn read_key(path: &Path) -> io::Result<String> {
    let source: Box<dyn Read> = if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    io::read_to_string(source.take(MAX_KEY_BYTES))
}

fn app_name(name: &str) -> Result<String, String> {
    let fits = (1..=MAX_APP_NAME).contains(&name.trim().chars().count());
    fits.then(|| name.trim().to_owned()).ok_or(format!("a name has 1 to {MAX_APP_NAME} characters"))
}
