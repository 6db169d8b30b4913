//! `gavel init` and `gavel config check`, which work on the policy in the working tree.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::{Args, Subcommand};
use gavel_model::ModelId;
use gavel_verdict::{POLICY_PATH, count, listed};
use serde_json::json;

use crate::error::hinted;
use crate::misplaced::note_misplaced_policy;
use crate::output::{Format, Tone};
use crate::{checkout, input};

const STARTER: &str = include_str!("starter.toml");

#[derive(Args)]
pub struct Init {
    #[command(flatten)]
    format: Format,
}

impl Init {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let path = usual_path()?;
        let unwritten = || format!("{} can't be written", path.display());
        path.parent().map_or(Ok(()), fs::create_dir_all).with_context(unwritten)?;
        match File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                return Err(hinted(
                    format!("{} exists already", path.display()),
                    "edit it, then run `gavel config check`",
                ));
            }
            file => file.and_then(|mut file| file.write_all(STARTER.as_bytes())).with_context(unwritten)?,
        }
        self.format.print(&json!({ "written": path.display().to_string() }), |page| {
            page.line(
                Tone::Plain,
                format!("Wrote {}. It takes effect once it is on the default branch.", path.display()),
            );
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Subcommand)]
pub enum Config {
    /// Report the first mistake in a policy, with its line
    Check {
        /// [default: .github/gavel.toml in the working tree]
        file: Option<PathBuf>,
        #[command(flatten)]
        format: Format,
    },
}

impl Config {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let Config::Check { file, format } = self;
        let is_named = file.is_some();
        let path = file.map_or_else(usual_path, Ok)?;
        let name = input::name(&path);
        if !is_named && path.symlink_metadata().is_err() {
            note_misplaced_policy(checkout::root(checkout::git_here()?.as_ref()));
            format.print(&json!({ "valid": true, "file": null }), |page| {
                page.line(Tone::Plain, format!("There is no {name}, so the defaults apply. `gavel init` writes one."));
            })?;
            return Ok(ExitCode::SUCCESS);
        }
        let policy = input::policy(&path)?;
        let panel = policy.panel();
        for (reviewer, model) in panel.iter().flat_map(|one| one.model.iter().map(|model| (&one.name, model))) {
            model.parse::<ModelId>().with_context(|| format!("{name}, reviewer `{reviewer}`"))?;
        }
        format.print(&json!({ "valid": true, "file": name, "policy": policy }), |page| {
            let (reviewers, rules) = (listed(panel.iter().map(|one| &one.name)), count(policy.rules.len(), "rule"));
            page.line(
                Tone::Plain,
                format!("{name} is valid: {} ({reviewers}), {rules}.", count(panel.len(), "reviewer")),
            );
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

fn usual_path() -> anyhow::Result<PathBuf> {
    Ok(checkout::root(checkout::git_here()?.as_ref()).join(POLICY_PATH))
}
