//! `gavel eval --history`: what the gate would have done for this repository, with its own reverts and fixes as labels.

mod blame;
mod draw;
mod fast_track;
mod mentions;
mod outcome;
mod results;
mod saved_calls;

use std::sync::Arc;

use anyhow::Context;
use clap::Args;
use futures::{StreamExt, TryStreamExt, stream};
use gavel_ids::digest;
use gavel_local::SqliteStore;
use gavel_pipeline::{Key, Retention, SystemClock, Table};
use gavel_plan::Estimate;
use gavel_verdict::{Policy, Severity, count};
use indicatif::{ProgressBar, ProgressStyle};
use tokio::sync::Semaphore;

use self::blame::History;
use self::draw::{Draw, Drawer, Past};
use self::outcome::Outcome;
pub use self::results::Results;
use self::saved_calls::SavedCalls;
use super::billing::Billing;
use super::past_runs::PastRuns;
use crate::error::hinted;
use crate::output::{self, Page, Tone};
use crate::progress::Progress;
use crate::stages::Stages;
use crate::{checkout, place};

const MOST_COMMITS: usize = 20_000;
const CHANGES_AT_ONCE: usize = 4;

#[derive(Args)]
pub struct Trial {
    /// With --history: how many bad changes to review at most, and how many ordinary ones
    #[arg(long, value_name = "N", default_value_t = 15, conflicts_with = "labels", value_parser = clap::value_parser!(u16).range(1..=1000))]
    limit: u16,
    /// With --history: don't ask before spending
    #[arg(long, short, conflicts_with = "labels")]
    yes: bool,
}

impl Trial {
    pub async fn run(&self, stages: Stages, instead: Option<Policy>, slack: u32) -> anyhow::Result<Results> {
        let git = checkout::git_here()?
            .ok_or_else(|| hinted("this directory is not in a git repository", "run it in the one to be tried"))?;
        let mut runs = PastRuns::of(git, instead, &stages).await?;
        let policy = runs.policy.clone();
        // One review at the lowest threshold tells what each higher one would stop.
        runs.policy.threshold = Some(Severity::Low);
        runs.policy.rules.iter_mut().for_each(|rule| rule.threshold = None);

        let tip = runs.checkout.default_branch.as_ref().map_or("HEAD", |branch| &branch.commit);
        let log = runs.git.log(tip, MOST_COMMITS)?;
        let history = History::of(&log, &runs.git.remotes()?);
        let draw = Drawer { runs: &runs, stages: &stages }.draw(&history, self.limit.into()).await?;
        if draw.changes.is_empty() {
            return Err(hinted("no past change can be reviewed", "in a shallow clone, run `git fetch --unshallow`"));
        }

        let store = SqliteStore::open(&place::state_directory()?.join("trials.db"))?;
        let table = Table::new(Arc::new(store), Arc::new(SystemClock));
        let turns = Arc::new(Semaphore::new(stages.jobs()));
        let reviews = Reviews { runs, policy, stages, billing: Billing::open()?, table, turns, slack };
        self.agree(&draw, log.len(), reviews.cost(&draw.changes).await?)?;
        let outcomes = reviews.review_all(&draw.changes).await?;
        match &outcomes[0].not_read_because {
            Some(why) if outcomes.iter().all(|outcome| outcome.not_read_because.is_some()) => {
                Err(hinted(format!("no change was fully read: {why}"), "`gavel doctor --local` checks the models"))
            }
            _ => Ok(Results::of(outcomes)),
        }
    }

    fn agree(&self, Draw { changes, unscorable }: &Draw, commits: usize, cost: Estimate) -> anyhow::Result<()> {
        let bad = changes.iter().filter(|past| past.fix.is_some()).count();
        let mut page = Page::for_stderr();
        let (commits, ordinary) = (count(commits, "commit"), changes.len() - bad);
        page.line(Tone::Plain, format!("From {commits}: {bad} later reverted or blamed, and {ordinary} ordinary."));
        if *unscorable > 0 {
            let why = "too large, or the fix edits none of the source that a reviewer would see";
            page.line(Tone::Faint, format!("{} can't be scored: {why}.", count(*unscorable, "blamed change")));
        }
        if cost.calls == 0 {
            output::to_stderr(page.line(Tone::Plain, "None needs a new answer."));
            return Ok(());
        }
        let dollars =
            cost.dollars.map_or("a model has no price".into(), |[low, high]| format!("${low:.2} to ${high:.2}"));
        let (calls, tokens) = (count(cost.calls, "call"), cost.input_tokens);
        page.line(Tone::Strong, format!("{calls} with about {tokens} tokens in: {dollars}."));
        page.line(
            Tone::Plain,
            "Look-ups can add up to three calls to each. An answer that is kept is not paid for again.",
        );
        if self.yes {
            output::to_stderr(&page);
            return Ok(());
        }
        output::to_stderr(page.put(Tone::Strong, "Go on? [y/N] "));
        let answer = std::io::stdin().lines().next().transpose().context("the answer can't be read")?;
        match answer.unwrap_or_default().trim().to_lowercase().as_str() {
            "y" | "yes" => Ok(()),
            _ => Err(hinted("no model was asked", "answer y or pass --yes; --limit makes the trial smaller")),
        }
    }
}

struct Reviews {
    runs: PastRuns,
    /// With its own thresholds, on which the fast track depends.
    policy: Policy,
    stages: Stages,
    billing: Billing,
    table: Table,
    turns: Arc<Semaphore>,
    slack: u32,
}

impl Reviews {
    /// Of the changes that no earlier trial finished.
    async fn cost(&self, changes: &[Past<'_>]) -> anyhow::Result<Estimate> {
        let mut estimates = Vec::new();
        for past in changes {
            if self.table.get::<bool>(&self.finished(past)).await?.is_none() {
                estimates.push(past.estimate);
            }
        }
        Ok(estimates.into_iter().sum())
    }

    async fn review_all(&self, changes: &[Past<'_>]) -> anyhow::Result<Vec<Outcome>> {
        let style = ProgressStyle::with_template("{bar:30} {pos} of {len} changes, {elapsed}")?;
        let bar = ProgressBar::new(changes.len() as u64).with_style(style);
        bar.enable_steady_tick(std::time::Duration::from_secs(1));
        let review = async |(place, past): (usize, &Past<'_>)| {
            let outcome = self.review(past).await.with_context(|| past.commit.id.clone())?;
            bar.inc(1);
            if bar.is_hidden() {
                output::to_stderr(
                    Page::for_stderr().line(Tone::Plain, format!("{} of {}", bar.position(), changes.len())),
                );
            }
            anyhow::Ok((place, outcome))
        };
        let reviews = stream::iter(changes.iter().enumerate()).map(review).buffer_unordered(CHANGES_AT_ONCE);
        let outcomes: anyhow::Result<std::collections::BTreeMap<_, _>> = reviews.try_collect().await;
        bar.finish_and_clear();
        Ok(outcomes?.into_values().collect())
    }

    async fn review(&self, past: &Past<'_>) -> anyhow::Result<Outcome> {
        let (run, source) = self.runs.between(&past.commit.parents[0], &past.commit.id).await?;
        // A saved answer never reaches the billed model, so it is billed once.
        let saved = |model| SavedCalls { table: self.table.clone(), model, turns: self.turns.clone() };
        let stages = self.billing.stages_for(&self.stages, &run).calling_through(|model| Arc::new(saved(model)));
        let (report, facts) = stages.facts_afresh(run, source, &Progress::silent()).await?;
        let fast_track = facts.and_then(|facts| fast_track::of_change(past.commit, facts, &self.policy));
        let outcome = Outcome::of(past, report, fast_track, self.slack);
        if outcome.not_read_because.is_none() {
            self.table.put(&self.finished(past), &true, Retention::Source).await?;
        }
        Ok(outcome)
    }

    fn finished(&self, past: &Past) -> Key {
        // The fast track is tried on the answers, and changes no question.
        let policy = Policy { approvals: 0, fast_track: Vec::new(), ..self.runs.policy.clone() };
        let asked = (&past.commit.id, policy, self.stages.identity());
        Key::new("trial-change", digest(&asked).to_string())
    }
}
