//! `gavel replay`: stored facts under another policy, with no model. It changes nothing that is stored.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::anyhow;
use clap::Args;
use gavel_pipeline::{RunId, Table};
use gavel_plan::Settings;
use gavel_records::Progress;
use gavel_render::terminal;
use gavel_status::masked;
use gavel_verdict::{Facts, FastTrack, Floors, Part, Policy, Reading, Report, Reviewer, Verdict, count, listed};
use serde::Serialize;

use crate::output::{Format, Page, Tone};
use crate::place::{Place, PlaceArgs};
use crate::{input, stored};

#[derive(Args)]
pub struct Replay {
    /// The runs' ids
    #[arg(value_name = "RUN", required = true)]
    runs: Vec<RunId>,
    /// The policy to try [default: each run's own]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    place: PlaceArgs,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Replayed {
    run: RunId,
    target: String,
    /// Both are `null` for a run that reached no verdict.
    before: Option<Verdict>,
    after: Option<Verdict>,
    flipped: bool,
    /// What the policy would need that this run's facts don't hold.
    caveats: Vec<String>,
    report: Option<Report>,
}

impl Replay {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let policy = self.config.as_deref().map(input::policy).transpose()?;
        let place = self.place.open().await?;
        let floors = floors(&place)?;
        let policy = policy.map(|policy| policy.within(floors));
        let mut runs = Vec::new();
        for id in &self.runs {
            runs.push(replay(&place.table(), id, policy.as_ref()).await?);
        }
        self.format.print(&runs, |page| {
            runs.iter().for_each(|run| run.draw(page));
            let flips = runs.iter().filter(|run| run.flipped).count();
            page.end().line(Tone::Strong, format!("{flips} of {} would flip.", count(runs.len(), "verdict")));
            let tracks: Vec<_> = runs.iter().filter_map(Replayed::fast_track).collect();
            if policy.iter().any(|policy| !policy.fast_track.is_empty()) {
                let eligible = tracks.iter().filter(|track| track.eligible).count();
                page.line(
                    Tone::Strong,
                    format!("{eligible} of {} would be on the fast track.", count(tracks.len(), "change")),
                );
            }
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

/// A gate's run is bound by the gate's settings, not by this shell's.
fn floors(place: &Place) -> anyhow::Result<Floors> {
    let Place::Gate(gate) = place else { return Ok(Settings::floors_from_env()?) };
    let severity = |name: &str| {
        let value = gate.settings().get(name).filter(|value| !value.is_empty());
        value.map(|value| value.parse().map_err(|error| anyhow!("the gate's {name}: {error}"))).transpose()
    };
    Ok(Floors {
        threshold: severity("BLOCKING_SEVERITY_THRESHOLD")?,
        laxest_threshold: severity("GAVEL_LAXEST_THRESHOLD")?,
    })
}

async fn replay(table: &Table, id: &RunId, policy: Option<&Policy>) -> anyhow::Result<Replayed> {
    let run = stored::find(table, id).await?;
    let policy = policy.unwrap_or(&run.policy);
    let (mut before, mut report, mut caveats) = (None, None, Vec::new());
    if let Some((published, decided)) = Progress::load(table, id).await?.current() {
        let facts: Facts = table.load(&published.facts).await?;
        let mut replayed = masked(Report::new(&facts, policy))?;
        replayed.fast_track = replayed.fast_track.filter(|_| run.target.part().is_none());
        (before, report) = (Some(decided.verdict), Some(replayed));
        caveats = self::caveats(&facts, &run.policy, policy);
    }
    let after = report.as_ref().map(|report| report.verdict);
    let target = run.target.to_string();
    Ok(Replayed { run: run.id, target, before, after, flipped: before != after, caveats, report })
}

fn caveats(facts: &Facts, old: &Policy, new: &Policy) -> Vec<String> {
    // Whether a reviewer is required bears on the verdict alone.
    let panel = |policy: &Policy| -> Vec<Reviewer> {
        let serving = policy.panel().into_iter().filter(|one| one.serves(&facts.base_branch));
        serving.map(|one| Reviewer { required: false, ..one }).collect()
    };
    let only_in = |one: &Policy, other: &Policy| -> Vec<String> {
        let others = panel(other);
        panel(one).into_iter().filter(|reviewer| !others.contains(reviewer)).map(|reviewer| reviewer.name).collect()
    };
    let exempts =
        |policy: &Policy, part: &Part| !part.guarded && part.names.iter().all(|name| policy.exempt.matches(name));
    let files = |wanted: &dyn Fn(&Part) -> bool| -> Vec<String> {
        facts.parts.iter().filter(|part| wanted(part)).filter_map(|part| part.names.first().cloned()).collect()
    };
    let asked = only_in(new, old);
    let has_answered = |name: &String| facts.ballots.iter().any(|ballot| ballot.reviewer == *name);
    let dropped = only_in(old, new).into_iter().filter(|name| !asked.contains(name) && has_answered(name)).collect();
    let is_exempt = |part: &Part| matches!(part.reading, Reading::Exempt(_));
    let docs = if old.authority == new.authority { Vec::new() } else { vec![format!("{:?}", new.authority)] };
    [
        ("these reviewers are new or changed, and would have to be asked", asked),
        ("these reviewers would not be asked, but their answers still count here", dropped),
        ("these files would have to be read", files(&|part| exempts(old, part) && !exempts(new, part))),
        ("these files would be exempt, but still count here", files(&|part| exempts(new, part) && !is_exempt(part))),
        ("the reviewers would be given other authority docs", docs),
    ]
    .into_iter()
    .filter(|(_, names)| !names.is_empty())
    .map(|(caveat, names)| format!("{caveat}: {}", listed(names)))
    .collect()
}

impl Replayed {
    fn fast_track(&self) -> Option<&FastTrack> {
        self.report.as_ref()?.fast_track.as_ref()
    }

    fn draw(&self, page: &mut Page) {
        page.put(Tone::Plain, format!("{} {}: ", self.run, self.target));
        match self.before.zip(self.report.as_ref()) {
            None => page.line(Tone::Faint, "it reached no verdict, so there is nothing to replay"),
            Some((before, _)) if !self.flipped => page.line(Tone::Plain, format!("stays {before}")),
            Some((before, report)) => {
                page.line(terminal::tone(report.verdict), format!("flips from {before} to {}", report.verdict));
                page.labelled(Tone::Faint, "  because", report.reasons.first().map_or("", |reason| &reason.message))
            }
        };
        if let Some(FastTrack { eligible, reasons }) = self.fast_track() {
            let label = if *eligible { "  on the fast track:" } else { "  off the fast track:" };
            page.labelled(Tone::Faint, label, reasons.join("; "));
        }
        self.caveats.iter().for_each(|caveat| _ = page.labelled(Tone::Wary, "  but", caveat));
    }
}
