//! `gavel demo`: the real stages on a bundled change, with a recorded answer in place of a model.

use std::process::ExitCode;
use std::sync::Arc;

use async_trait::async_trait;
use clap::Args;
use gavel_change::Change;
use gavel_model::{Completion, Model, ModelId, Prices, Request, Roster, StopReason, Usage};
use gavel_pipeline::Failure;
use gavel_plan::{LocalRun, Settings};
use gavel_records::{Subject, Target};
use gavel_render::terminal;
use gavel_verdict::{Policy, Report};

use crate::checkout;
use crate::output::{self, Format, Tone};
use crate::progress::Progress;
use crate::review::{Files, Snapshot};
use crate::stages::{Stages, new_run_id};

const CHANGE: &str = include_str!("change.diff");
const ANSWER: &str = include_str!("answer.json");
const NOT_LIVE: &str = "The reviewer's answer is recorded, not live: it was written for this demo. The rest is real.";

#[derive(Args)]
pub struct Demo {
    #[command(flatten)]
    format: Format,
}

struct Recording;

#[async_trait]
impl Model for Recording {
    async fn complete(&self, _model: &ModelId, _request: &Request) -> Result<Completion, Failure> {
        Ok(Completion { text: ANSWER.into(), stop: StopReason::Finished, usage: Usage::default() })
    }
}

impl Demo {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let models = vec!["agent/recorded".parse()?];
        let roster = Roster { strong: models.clone(), fast: models, allowed: Vec::new() };
        let stages = Stages::new(Settings::new(roster, Prices::default()), Arc::new(Recording));
        let change = Change::parse(CHANGE.as_bytes())?;
        let run = LocalRun {
            stated: Default::default(),
            id: new_run_id(),
            target: Target { repository: checkout::repository(None), subject: Subject::Local("demo".into()) },
            head: change.digest().to_string().into(),
            base: Default::default(),
            base_branch: "main".into(),
            branch: None,
            author: String::new(),
            policy: Policy { look_ups: false, ..Policy::default() },
        };
        let source = Snapshot { change, whole: None, history: None, committed: None, files: Files::BARE_DIFF };
        let report = stages.review_afresh(run, source, &Progress::silent()).await?;
        // The run is not kept, so its id leads nowhere.
        let report = Report { run: None, ..report };

        if self.format.json {
            output::note(NOT_LIVE);
        }
        self.format.print(&report, |page| {
            page.line(Tone::Faint, NOT_LIVE).end().line(Tone::Strong, "The change");
            terminal::raw(page, &CHANGE[CHANGE.find("@@").unwrap_or(0)..]);
            terminal::report(page.end(), &report);
            page.end().line(
                Tone::Plain,
                "The model reported a bug and approved anyway. Its finding decides, not its verdict.",
            );
            let code = report.verdict.exit_code();
            page.line(Tone::Plain, format!("`gavel review` would exit {code} here. Run it on a change of your own."));
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
