//! How far a run has come. It is one record, so a reader never sees a decision without the facts' revision.

use std::time::Duration;

use gavel_pipeline::{Envelope, Failure, Key, PayloadRef, Queue, Retention, RunId, Stage, Table, Time};
use gavel_verdict::{Next, Team, Verdict};
use serde::{Deserialize, Serialize};

use crate::{Run, Tally};

/// A wait shorter than this is not shown, since it would be over before anyone had read about it.
const WORTH_SHOWING: Duration = Duration::from_secs(15);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    pub wait: Option<Wait>,
    pub halt: Option<Halt>,
    pub facts: Option<Published>,
    pub decided: Option<Decided>,
    /// The first decision, once a later one has replaced it.
    #[serde(default)]
    pub first_decided: Option<Decided>,
    /// Empty when none could be drafted. It describes the first revision only.
    pub summary: Option<String>,
    pub summary_cost: Tally,
    /// Whom to ask, once the run has not passed. Empty if GitHub did not list them.
    #[serde(default)]
    pub team: Option<Team>,
    /// When GitHub first showed the whole result.
    pub posted: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wait {
    pub until: Time,
    pub cause: String,
}

/// A failure that no stage could turn into facts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Halt {
    /// `None` if the run was cut short, by its deadline or by a person.
    pub stage: Option<Stage>,
    pub cause: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Published {
    /// Grows whenever what people have decided changes the facts.
    pub revision: u32,
    pub facts: PayloadRef,
    pub cost: Tally,
    pub at: Time,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decided {
    pub revision: u32,
    pub verdict: Verdict,
    pub next: Next,
    pub at: Time,
    /// The review, but never the check, may wait until then for a summary.
    pub summary_due: Time,
}

impl Progress {
    pub fn key(run: &RunId) -> Key {
        Run::key(run, "progress")
    }

    pub async fn load(table: &Table, run: &RunId) -> Result<Self, Failure> {
        Ok(table.get(&Self::key(run)).await?.unwrap_or_default())
    }

    pub async fn update(table: &Table, run: &RunId, mut change: impl FnMut(&mut Self)) -> Result<Self, Failure> {
        let apply = |progress: Option<Self>| {
            let mut progress = progress.unwrap_or_default();
            change(&mut progress);
            Ok(progress)
        };
        table.update(&Self::key(run), Retention::Record, apply).await
    }

    /// The decision on the newest facts, if it has been made.
    pub fn current(&self) -> Option<(&Published, &Decided)> {
        self.facts.as_ref().zip(self.decided.as_ref()).filter(|(facts, decided)| facts.revision == decided.revision)
    }

    /// The decision before any person acted on it.
    pub fn first_decision(&self) -> Option<&Decided> {
        self.first_decided.as_ref().or(self.decided.as_ref().filter(|decided| decided.revision == 1))
    }

    /// Has the check show when the run resumes.
    pub async fn announce_wait(
        table: &Table,
        queue: &dyn Queue,
        run: &RunId,
        wait: Duration,
        failure: &Failure,
    ) -> Result<(), Failure> {
        if wait < WORTH_SHOWING {
            return Ok(());
        }
        let wait = Wait { until: table.now() + wait, cause: failure.message.clone() };
        let progress = Self::update(table, run, |progress| {
            if progress.wait.as_ref().is_none_or(|shown| shown.until + WORTH_SHOWING < wait.until) {
                progress.wait = Some(wait.clone());
            }
        });
        if progress.await?.wait.as_ref() == Some(&wait) {
            queue.send(&[Envelope::nudge(Stage::Post, run)]).await
        } else {
            Ok(())
        }
    }

    /// Has the check show a hold with its cause.
    pub async fn halt(table: &Table, queue: &dyn Queue, run: &RunId, halt: Halt) -> Result<(), Failure> {
        Self::update(table, run, |progress| {
            if progress.halt.as_ref().is_none_or(|earlier| earlier.stage < halt.stage) {
                progress.halt = Some(halt.clone());
            }
        })
        .await?;
        queue.send(&[Envelope::nudge(Stage::Post, run)]).await
    }
}

impl Halt {
    pub fn at(stage: Stage, failure: &Failure) -> Self {
        Self { stage: Some(stage), cause: format!("{stage} failed: {failure}") }
    }
}
