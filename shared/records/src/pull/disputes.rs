//! A repository's disputes. One record holds a dispute from its opening to its ruling, and is only written
//! conditionally, so that two people who race share one ruling.

use gavel_ledger::{Quoted, Rulings};
use gavel_pipeline::{
    Envelope, EventId, Failure, Key, PayloadRef, Repository, Retention, RunId, Stage, Table, TaskId, Time,
};
use gavel_verdict::{Act, Effort, Finding, FindingId, Ruling};
use serde::{Deserialize, Serialize};

use crate::{Event, EventKind, NO_REPOSITORY, Run, Target, scope};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dispute {
    /// Its key within the repository.
    pub name: String,
    /// The finding as it was when it was disputed.
    pub finding: Finding,
    pub act: Act,
    /// The run whose commit the judge reads, and whose budget pays.
    pub run: RunId,
    /// An [`crate::Assignment`].
    pub task: PayloadRef,
    pub opened: Time,
    /// How often a judge was paid for and gave no answer.
    pub paid_failures: u32,
    pub waiting: Vec<Disputer>,
    /// The runs that wait for it, because an earlier refutation has lapsed in them.
    #[serde(default)]
    pub waiting_runs: Vec<RunId>,
    pub state: DisputeState,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DisputeState {
    Open,
    /// No judge answered, so it may be opened again.
    Failed(String),
    /// The quote has not been looked for yet.
    Answered(Judgement),
    /// With the quote as it was found in the judged commit, if it was.
    Ruled(Judgement, Option<Quoted>),
}

/// What the judge said.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Judgement {
    pub ruling: Ruling,
    pub reason: String,
    pub path: String,
    pub quote: String,
    /// The judge's `Turn`s and its last `Attempt`, as a pair. It expires with the source.
    pub transcript: Option<PayloadRef>,
}

/// Someone on a pull request who is owed the ruling.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Disputer {
    pub event: EventId,
    pub run: RunId,
    pub finding: FindingId,
    pub review_thread: Option<u64>,
}

/// One finding for one judge.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AppealTask {
    pub dispute: String,
    /// In fallback order.
    pub models: Vec<String>,
    pub effort: Option<Effort>,
    pub prompt: String,
    pub look_up_bytes: usize,
}

impl Dispute {
    pub fn key(target: &Target, name: &str) -> Key {
        // Diffs from outside any repository are unrelated.
        let within =
            if target.repository.id == NO_REPOSITORY { target.key("").partition } else { scope(&target.repository) };
        Key::new(format!("disputes#{within}"), name)
    }

    pub async fn load(table: &Table, target: &Target, name: &str) -> Result<Self, Failure> {
        table.get(&Self::key(target, name)).await?.ok_or_else(|| Failure::permanent("the dispute is not on record"))
    }

    /// `change` may run more than once.
    pub async fn update(
        table: &Table,
        target: &Target,
        name: &str,
        mut change: impl FnMut(&mut Self),
    ) -> Result<Self, Failure> {
        let apply = |stored: Option<Self>| {
            let mut dispute = stored.ok_or_else(|| Failure::permanent("the dispute is not on record"))?;
            change(&mut dispute);
            Ok(dispute)
        };
        table.update(&Self::key(target, name), Retention::Record, apply).await
    }

    /// The judge's task. Each opening has its own.
    pub fn envelope(&self) -> Envelope {
        Envelope::new(Stage::Review, self.run.clone(), TaskId::of(&(&self.name, self.opened, &self.act)), self.task)
    }

    /// The event that has `dispatch` answer someone, once the dispute is no longer open.
    pub fn ended(&self, repository: &Repository, disputer: &Disputer, at: Time) -> Event {
        let failure = if let DisputeState::Failed(why) = &self.state { Some(why.clone()) } else { None };
        let Disputer { run, finding, review_thread, .. } = disputer.clone();
        let kind = EventKind::AppealEnded { dispute: self.name.clone(), run, finding, review_thread, failure };
        Event { id: EventId::of(&("appeal", disputer)), repository: repository.clone(), at, kind }
    }

    /// True if it has ended, and not with a refutation whose quote was there.
    pub fn is_lost(&self) -> bool {
        match &self.state {
            DisputeState::Ruled(judgement, quoted) => judgement.ruling != Ruling::Refuted || quoted.is_none(),
            _ => false,
        }
    }
}

/// Where a run's [`Rulings`] are kept.
pub struct RunRulings;

impl RunRulings {
    pub fn key(run: &RunId) -> Key {
        Run::key(run, "appeals")
    }

    pub async fn load(table: &Table, run: &RunId) -> Result<Rulings, Failure> {
        Ok(table.get(&Self::key(run)).await?.unwrap_or_default())
    }

    pub async fn add(table: &Table, run: &RunId, new: &Rulings) -> Result<(), Failure> {
        if new.0.is_empty() {
            return Ok(());
        }
        let add =
            |old: Option<Rulings>| Ok(Rulings(old.unwrap_or_default().0.into_iter().chain(new.0.clone()).collect()));
        table.update(&Self::key(run), Retention::Record, add).await.map(drop)
    }

    /// Has `dispatch` put the run's lapsed refutations before a judge again, or see whether that has ruled.
    pub fn rehearing(run: &RunId) -> Envelope {
        Envelope { task: TaskId::of(&"rehearing"), ..Envelope::nudge(Stage::Dispatch, run) }
    }

    /// Holds `true` once no rehearing is left to wait for.
    pub fn reheard_key(run: &RunId) -> Key {
        Run::key(run, "reheard")
    }
}
