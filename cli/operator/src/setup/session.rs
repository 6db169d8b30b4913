//! What the operator asked `gavel setup` for, and what its steps share.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use gavel_model::ModelId;
use gavel_pipeline::Failure;
use secrecy::SecretString;

use super::site::Site;
use crate::{Gate, Tell};

/// GitHub allows 34 characters, and the longest persona adds ten.
pub(super) const MAX_APP_NAME: usize = 24;

#[derive(Args, Default)]
#[group(skip)]
pub struct Setup {
    /// The organisation that will own the App [default: the first App's owner, or else the person signed in to GitHub]
    #[arg(long)]
    pub org: Option<String>,
    /// Create an App for each persona, instead of one for all
    #[arg(long)]
    pub four_apps: bool,
    /// The App's name, which must be free on GitHub [default: after the first App, or else gavel- and six characters]
    #[arg(long, value_parser = app_name)]
    pub name: Option<String>,
    /// Let other accounts install the App; only GAVEL_ALLOWED_OWNERS are served
    #[arg(long)]
    pub public: bool,
    /// The port of the set-up page on 127.0.0.1 [default: any free one]
    #[arg(long)]
    pub port: Option<u16>,
    /// The id of the team that may bypass the check, for the printed ruleset
    #[arg(long, value_name = "ID")]
    pub bypass_team: Option<u64>,
    /// Only `gavel setup` has this option.
    #[arg(skip)]
    pub rotate: Option<Rotation>,
    /// Store a private key that was generated on GitHub; - reads standard input
    #[arg(long, value_name = "FILE")]
    pub app_key: Option<PathBuf>,
    /// The App that the key is of, if Gavel does not have that App yet
    #[arg(long, value_name = "ID", requires = "app_key")]
    pub app_id: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Rotation {
    WebhookSecret,
    ModelKey,
}

/// One `gavel setup`, and what it has changed so far.
pub(super) struct Session<'a> {
    pub gate: &'a Gate,
    pub wanted: &'a Setup,
    pub app_key: Option<&'a SecretString>,
    pub site: Site,
    pub tell: Tell<'a>,
    pub changed: Vec<String>,
    /// Those that gave a valid review when their key was tried.
    pub working_models: Vec<ModelId>,
    /// Whether a key in the environment takes the place of a stored one.
    pub replaces_model_keys: bool,
}

impl<'a> Session<'a> {
    pub fn new(
        gate: &'a Gate,
        wanted: &'a Setup,
        app_key: Option<&'a SecretString>,
        tell: Tell<'a>,
    ) -> Result<Self, Failure> {
        let (site, replaces_model_keys) = (Site::of(&gate.api_url)?, wanted.rotate == Some(Rotation::ModelKey));
        Ok(Self {
            gate,
            wanted,
            app_key,
            site,
            tell,
            changed: Vec::new(),
            working_models: Vec::new(),
            replaces_model_keys,
        })
    }

    pub fn did(&mut self, what: String) {
        (self.tell)(&what);
        self.changed.push(what);
    }
}

fn app_name(name: &str) -> Result<String, String> {
    let fits = (1..=MAX_APP_NAME).contains(&name.trim().chars().count());
    fits.then(|| name.trim().to_owned()).ok_or(format!("a name has 1 to {MAX_APP_NAME} characters"))
}
