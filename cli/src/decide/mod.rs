//! `gavel decide`: the gate alone, over answers that something else produced. No model, network or state.

mod answers;
mod facts;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use gavel_change::Change;
use gavel_plan::Settings;
use gavel_redact::Secrets;
use gavel_render::terminal;
use gavel_status::masked_with;
use gavel_verdict::{POLICY_PATH, Report};
use serde::{Deserialize, Serialize};

use self::answers::Discarded;
use crate::checkout::{self, Checkout};
use crate::error::hinted;
use crate::input;
use crate::output::{Format, Page, Tone};

#[derive(Args)]
pub struct Decide {
    /// One file for each reviewer, who is named after it; `-` is standard input
    #[arg(value_name = "ANSWER", required = true)]
    answers: Vec<PathBuf>,
    /// The change that was reviewed. With it, each finding's quote is checked
    #[arg(long, value_name = "FILE")]
    diff: Option<PathBuf>,
    /// The policy [default: .github/gavel.toml on the default branch]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize, Deserialize)]
struct Decided {
    #[serde(flatten)]
    report: Report,
    discarded: Vec<Discarded>,
}

impl Decide {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let answers = self.answers.iter().find(|path| input::is_stdin(path));
        input::stdin_at_most_once(answers.into_iter().chain(&self.diff).chain(&self.config).map(PathBuf::as_path))?;
        let checkout = Checkout::here()?;
        let root = checkout::root(checkout.git.as_ref());
        let policy = match &self.config {
            Some(path) => input::policy(path)?,
            // The defaults would drop the repository's required reviewers and its quorum.
            None if checkout.git.is_some() && checkout.default_branch.is_none() && root.join(POLICY_PATH).exists() => {
                let hint = format!("fetch that branch, or use the working tree's with --config {POLICY_PATH}");
                return Err(hinted("the policy comes from the default branch, and none was found", hint));
            }
            None => checkout.standards(None).await?.0,
        };
        let policy = policy.within(Settings::floors_from_env()?);
        let change = self.diff.as_deref().map(input::diff).transpose()?;
        let files = answers::read(&self.answers)?;

        let facts = facts::of(&files, change.as_ref(), &policy, checkout.base_branch(), root)?;
        let secrets = &Secrets::found_in(change.iter().flat_map(Change::hunk_texts));
        let discarded = files.iter().filter_map(|file| file.discarded(secrets)).collect();
        // Nothing here says which files are exempt or guarded, or who read them.
        let report = Report { fast_track: None, ..Report::new(&facts, &policy) };
        let decided = masked_with(Decided { report, discarded }, secrets)?;
        self.format.print(&decided, |page| decided.draw(page))?;
        Ok(decided.report.verdict.exit_code().into())
    }
}

impl Decided {
    fn draw(&self, page: &mut Page) {
        terminal::report(page, &self.report);
        for (index, Discarded { name, cause, text }) in self.discarded.iter().enumerate() {
            if index == 0 {
                page.end().line(Tone::Strong, "Discarded");
            }
            page.line(Tone::Plain, format!("  {name}: {cause}"));
            terminal::raw(page, text);
        }
    }
}
