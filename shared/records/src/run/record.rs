//! One review of one head against one base, under one policy. A run never changes; asking again makes another.

use std::collections::BTreeSet;

use gavel_ids::{CommitSha, Digest};
use gavel_pipeline::{Failure, Key, PayloadRef, Repository, Retention, RunId, Table, Time};
use gavel_verdict::{Drafts, Obstacle, Policy};
use serde::{Deserialize, Serialize};

use crate::{Budgets, Pull, Target, scope};

pub const GATE_CHECK: &str = "gavel";
pub const ADVISORY_CHECK: &str = "gavel/advisory";
pub const SHADOW_CHECK: &str = "gavel/shadow";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Origin {
    /// The command line, where someone waits for the result and there is no check.
    Local,
    /// The App, with the name of the run's check.
    App(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub id: RunId,
    pub target: Target,
    pub head: CommitSha,
    /// The merge base, where the change starts.
    pub base: CommitSha,
    /// The branch whose rules apply: the base or, for a stack, its target.
    pub base_branch: String,
    /// The branch that the work is on, in a form that tells it from all others. `None` on a detached head.
    #[serde(default)]
    pub branch: Option<String>,
    /// The format of the release that opened it.
    #[serde(default)]
    pub format: u32,
    pub author: String,
    pub private: bool,
    #[serde(rename = "check")]
    pub origin: Origin,
    /// The deployed stack, for the commands that the check shows.
    pub stack: Option<String>,
    pub policy: Policy,
    /// Why the default branch's policy can't be read. `policy` is then the strictest default.
    pub broken_policy: Option<String>,
    /// The default branch's standards, pinned to their blobs.
    pub standards: Option<PayloadRef>,
    /// A [`Stated`](crate::Stated), with its digest. `None` if there is no text, or no reviewer for it.
    #[serde(default)]
    pub stated: Option<(Digest, PayloadRef)>,
    /// The approved spec and plan that the other reviewers are given, as a `String`.
    #[serde(default)]
    pub approved: Option<PayloadRef>,
    /// An obstacle that was known before the change was read.
    pub obstacle: Option<Obstacle>,
    /// The pull requests of a merge group.
    pub queued: Vec<Queued>,
    /// The run reviews nothing. It exists only to show on the check that an event failed.
    #[serde(rename = "stray")]
    pub is_placeholder: bool,
    pub budgets: Budgets,
    pub started: Time,
    /// Planning waits until this time, in case more pushes follow.
    pub not_before: Time,
    pub deadline: Time,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Queued {
    pub pull: u64,
    pub head: CommitSha,
}

/// An entry in the index of runs that GitHub does not show as finished yet.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Open {
    pub run: RunId,
    /// When it was started or last restarted.
    pub moved: Time,
}

impl Run {
    pub fn check_name(&self) -> Option<&str> {
        if let Origin::App(name) = &self.origin { Some(name) } else { None }
    }

    /// The names under which its work owns findings: its pull request's and its branch's.
    pub fn branches(&self) -> BTreeSet<String> {
        self.target.pull_name().into_iter().chain(self.branch.clone()).collect()
    }

    /// The obstacle that keeps the change from being read. A policy may have drafts read all the same.
    pub fn stopped_by(&self) -> Option<&Obstacle> {
        self.obstacle.as_ref().filter(|obstacle| **obstacle != Obstacle::Draft || self.policy.drafts == Drafts::Wait)
    }

    pub fn key(id: &RunId, sort: impl Into<String>) -> Key {
        Key::new(format!("run#{id}"), sort)
    }

    pub async fn find(table: &Table, id: &RunId) -> Result<Option<Self>, Failure> {
        table.get(&Self::key(id, "run")).await
    }

    pub async fn load(table: &Table, id: &RunId) -> Result<Self, Failure> {
        Self::find(table, id).await?.ok_or_else(|| Failure::permanent(format!("there is no run {id}")))
    }

    /// Stores the run and indexes it. If it was stored before, that copy stands.
    pub async fn record(&self, table: &Table) -> Result<(), Failure> {
        let run = table.first(&Self::key(&self.id, "run"), self, Retention::Record).await?;
        let by_day = Key::new(format!("runs#{}", run.started.day()), format!("{:015}#{}", run.started.0, run.id));
        table.put(&by_day, &run.id, Retention::Record).await?;
        if run.origin != Origin::Local {
            let by_head = Self::head_key(&run.target.repository, &run.head, format!("run#{}", run.id));
            table.put(&by_head, &run.id, Retention::Record).await?;
            Open { run: run.id, moved: table.now() }.record(table).await?;
        }
        Ok(())
    }

    /// The runs that started on a UTC day such as `2027-01-31`, oldest first.
    pub async fn of_day(table: &Table, day: &str) -> Result<Vec<RunId>, Failure> {
        table.list(&format!("runs#{day}"), "").await
    }

    /// Those of them that started in the same 100 seconds of the clock as `time`.
    pub async fn started_near(table: &Table, time: Time) -> Result<Vec<RunId>, Failure> {
        table.list(&format!("runs#{}", time.day()), &format!("{:010}", time.0 / 100_000)).await
    }

    pub fn head_key(repository: &Repository, head: &str, sort: impl Into<String>) -> Key {
        Key::new(format!("head#{}#{head}", scope(repository)), sort)
    }

    /// Every run there has been on a commit, oldest first, each with its target's record.
    pub async fn on_head(table: &Table, repository: &Repository, head: &str) -> Result<Vec<(Self, Pull)>, Failure> {
        let mut runs = Vec::new();
        for id in table.list(&Self::head_key(repository, head, "").partition, "run#").await? {
            if let Some(run) = Self::find(table, &id).await? {
                let pull = Pull::load(table, &run.target).await?;
                runs.push((run, pull));
            }
        }
        runs.sort_by_key(|(run, _)| run.started);
        Ok(runs)
    }

    /// In the CLI someone is waiting for every run, so a newer one stops none.
    pub async fn is_live(&self, table: &Table) -> Result<bool, Failure> {
        Ok(self.origin == Origin::Local || Pull::load(table, &self.target).await?.is_live(&self.id))
    }
}

impl Open {
    pub async fn record(&self, table: &Table) -> Result<(), Failure> {
        table.put(&Key::new("open", self.run.as_str()), self, Retention::Source).await
    }

    pub async fn list(table: &Table) -> Result<Vec<Self>, Failure> {
        table.list("open", "").await
    }

    pub async fn close(table: &Table, run: &RunId) -> Result<(), Failure> {
        table.store.delete(&Key::new("open", run.as_str())).await
    }
}
