//! A repository's disputes. One record holds a dispute from its opening to its ruling, and is only written
//! conditionally, so that two people who race share one ruling.

use std::collections::{BTreeMap, BTreeSet};

use gavel_ids::{Digest, digest};
use gavel_pipeline::{
    Envelope, EventId, Failure, Key, PayloadRef, Repository, Retention, RunId, Stage, Table, TaskId, Time,
};
use gavel_verdict::{Act, Appeal, Effort, Facts, Finding, FindingId, ProofCheck, Ruling};
use serde::{Deserialize, Serialize};

use crate::{Event, EventKind, NO_REPOSITORY, Run, Target, finding_key, scope};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dispute {
    /// Its key within the repository.
    pub name: String,
    /// As it was when it was disputed.
    pub finding: Finding,
    pub covers: Claims,
    pub act: Act,
    /// The run whose commit the judge reads, and whose budget pays.
    pub run: RunId,
    /// An [`crate::Assignment`].
    pub task: PayloadRef,
    pub opened: Time,
    /// How often a judge was paid for and gave no answer.
    pub paid_failures: u32,
    pub waiting: Vec<Disputer>,
    pub state: DisputeState,
}

/// What a ruling is about: one finding, one version of its code, and the descriptions that the judge was given.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claims {
    pub finding: String,
    pub code: Digest,
    pub descriptions: BTreeSet<Digest>,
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

/// Digests of the code that a ruling rests on. See [`Quoted::is_same_as`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quoted {
    pub lines: Digest,
    /// The change's own edits beside those lines.
    pub edits: Digest,
    /// The lines beside them, whoever wrote them.
    pub around: Digest,
}

impl Quoted {
    /// The base may edit the lines around a quote, and the change's edits there may be merged.
    pub fn is_same_as(&self, then: &Self) -> bool {
        self.lines == then.lines && (self.edits == then.edits || self.around == then.around)
    }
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

impl Claims {
    pub fn is_about(&self, finding: &Finding) -> bool {
        self.code == finding.code && self.finding == finding_key(&finding.reported)
    }

    /// Findings that share a line and a principle may still be different faults.
    pub fn includes(&self, finding: &Finding) -> bool {
        self.is_about(finding) && self.descriptions.contains(&digest(&finding.reported.description))
    }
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

    /// Those whose names start with `prefix`. A name starts with its finding's key.
    pub async fn list(table: &Table, target: &Target, prefix: &str) -> Result<Vec<Self>, Failure> {
        table.list(&Self::key(target, "").partition, prefix).await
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

    /// True if it is about this very code and principle, whatever the file is called.
    pub fn is_about_copy_of(&self, finding: &Finding) -> bool {
        self.covers.code == finding.code && self.finding.reported.sameness()[1..] == finding.reported.sameness()[1..]
    }

    /// True if it has ended, and not with a refutation whose quote was there.
    pub fn is_lost(&self) -> bool {
        match &self.state {
            DisputeState::Ruled(judgement, quoted) => judgement.ruling != Ruling::Refuted || quoted.is_none(),
            _ => false,
        }
    }
}

/// The rulings that bear on one run, by their disputes' names, each with its quote checked against that run's commit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunAppeals(pub BTreeMap<String, (Claims, Appeal)>);

impl RunAppeals {
    pub fn key(run: &RunId) -> Key {
        Run::key(run, "appeals")
    }

    pub async fn load(table: &Table, run: &RunId) -> Result<Self, Failure> {
        Ok(table.get(&Self::key(run)).await?.unwrap_or_default())
    }

    pub async fn add_to(&self, table: &Table, run: &RunId) -> Result<(), Failure> {
        let add = |old: Option<Self>| Ok(Self(old.unwrap_or_default().0.into_iter().chain(self.0.clone()).collect()));
        table.update(&Self::key(run), Retention::Record, add).await.map(drop)
    }

    pub fn apply(&self, facts: &mut Facts) {
        facts.findings.iter_mut().for_each(|finding| finding.appeal = self.of(finding));
    }

    /// The ruling on this very finding or, failing that, one that has no effect on it but explains its status.
    fn of(&self, finding: &Finding) -> Option<Appeal> {
        let check = |appeal: &Appeal| appeal.proof.as_ref().map_or(ProofCheck::Missing, |proof| proof.check);
        let is_lost = |appeal: &Appeal| appeal.ruling != Ruling::Refuted || check(appeal) == ProofCheck::Missing;
        let has_lapsed = |claims: &Claims, appeal: &Appeal| {
            check(appeal) == ProofCheck::CodeChanged && claims.finding == finding_key(&finding.reported)
        };
        let find =
            |fits: &dyn Fn(&Claims, &Appeal) -> bool| self.0.values().find(|(claims, appeal)| fits(claims, appeal));
        let found = find(&|claims, _| claims.includes(finding))
            .or_else(|| find(&|claims, appeal| claims.is_about(finding) && is_lost(appeal)))
            .or_else(|| find(&has_lapsed));
        found.map(|(_, appeal)| appeal.clone())
    }
}
