//! One run in a list. Reading it again costs four small reads unless the run is moving or has changed.

use std::sync::Arc;

use gavel_pipeline::{Failure, RunId, Stage, Table, Time};
use gavel_records::{Call, Origin, Planned, PlannedTask, Progress, Pull, PullState, Receipt, Run, Subject, Tally};
use gavel_redact::mask;
use gavel_status::RunStatus;
use gavel_verdict::{Code, Next, Report, Status, Verdict, listed};
use serde::Serialize;

use crate::blocker::Blocker;

const REASON_CHARS: usize = 300;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Row {
    pub id: RunId,
    pub installation: u64,
    pub repository: String,
    pub pull: Option<u64>,
    /// `#12`, `merge queue`, or what the CLI reviewed.
    pub subject: String,
    pub head: String,
    pub author: String,
    pub started: Time,
    pub state: State,
    pub standing: Standing,
    /// The stage that it waits for.
    pub stage: Option<Stage>,
    /// Answers that are in and answers that are planned, during `review`.
    pub answers: Option<(usize, usize)>,
    /// The deciding reason or, before there is one, what it waits for.
    pub reason: Option<String>,
    pub code: Option<Code>,
    pub next: Option<Next>,
    pub round: Option<u32>,
    /// Grows whenever people change the facts.
    pub revision: u32,
    /// How many findings keep it from passing.
    pub standing_findings: usize,
    /// Reviewers that gave a verdict, and those of them that code overruled.
    pub model_verdicts: usize,
    pub overruled: usize,
    /// The time to the first verdict, which leaves out any wait for a person.
    pub verdict_ms: Option<u64>,
    pub cost: Tally,
    /// The same for every run of one pull request or branch.
    #[serde(skip)]
    pub change: String,
    #[serde(skip)]
    pub blockers: Arc<[Blocker]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Running,
    /// Past its deadline with no verdict, as when the CLI was interrupted.
    Overdue,
    /// It was superseded or closed before it had a verdict.
    Stopped,
    #[serde(untagged)]
    Decided(Verdict),
}

/// Whether the run is still the current one of its pull request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Current,
    Superseded,
    Closed,
    Merged,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            State::Running => "running",
            State::Overdue => "overdue",
            State::Stopped => "stopped",
            State::Decided(verdict) => verdict.name(),
        }
    }
}

impl Standing {
    fn of(run: &Run, pull: &Pull) -> Self {
        match pull.state {
            _ if !run.is_placeholder && pull.run.as_ref().is_some_and(|current| *current != run.id) => {
                Standing::Superseded
            }
            PullState::Open => Standing::Current,
            // A merge group's record does not say whether it was merged or dropped.
            PullState::Merged if run.target.number().is_some() => Standing::Merged,
            PullState::Merged | PullState::Closed => Standing::Closed,
        }
    }
}

/// A row, with what is needed to tell cheaply whether it still holds.
#[derive(Clone)]
pub(crate) struct Reading {
    pub run: Run,
    pub row: Row,
    pub at: Time,
    progress: Progress,
}

impl Reading {
    pub async fn of(table: &Table, run: Run) -> Result<Self, Failure> {
        let run_status = RunStatus::of(table, &run).await?;
        let row = Row::read(table, &run, &run_status).await?;
        Ok(Self { run, row, at: table.now(), progress: run_status.progress })
    }

    pub async fn again(self, table: &Table) -> Result<Self, Failure> {
        // A merge group's verdict rests on other runs, so its own progress says nothing.
        let is_group = matches!(self.run.target.subject, Subject::Group(_));
        if is_group || self.row.stage.is_some() || Progress::load(table, &self.run.id).await? != self.progress {
            return Self::of(table, self.run).await;
        }
        let standing = Standing::of(&self.run, &Pull::load(table, &self.run.target).await?);
        let cost = cost(table, &self.run).await?;
        if standing != self.row.standing {
            return Self::of(table, self.run).await;
        }
        Ok(Self { row: Row { cost, ..self.row }, at: table.now(), ..self })
    }
}

impl Row {
    pub(crate) async fn read(table: &Table, run: &Run, run_status: &RunStatus) -> Result<Self, Failure> {
        let RunStatus { progress, report } = run_status;
        let standing = Standing::of(run, &Pull::load(table, &run.target).await?);
        let is_due = table.now() <= run.deadline;
        let state = match report {
            Some(report) => State::Decided(report.verdict),
            None if standing != Standing::Current => State::Stopped,
            // People can revise the facts long after the deadline.
            None if is_due || progress.decided.is_some() => State::Running,
            None => State::Overdue,
        };
        let is_unposted =
            run.origin != Origin::Local && progress.posted.is_none() && standing == Standing::Current && is_due;
        let (stage, answers) = match state {
            State::Running => whereabouts(table, run, progress).await?,
            State::Decided(_) if is_unposted && progress.halt.is_none() => (Some(Stage::Post), None),
            _ => (None, None),
        };
        let reason = report.as_ref().and_then(|report| report.reasons.first());
        let wait = progress.wait.as_ref().filter(|wait| state == State::Running && wait.until > table.now());
        let waived = report.as_ref().and_then(passed_by_waiver);
        let message = waived.as_ref().or(reason.map(|reason| &reason.message)).or(wait.map(|wait| &wait.cause));
        let reviewers = || report.iter().flat_map(|report| &report.reviewers);
        let first = progress.first_decision();
        Ok(Self {
            id: run.id.clone(),
            installation: run.target.repository.installation,
            repository: mask(&run.target.repository.name).into(),
            pull: run.target.number(),
            subject: match &run.target.subject {
                Subject::Pull(number) => format!("#{number}"),
                Subject::Group(_) => "merge queue".into(),
                Subject::Local(what) => mask(what).into(),
            },
            head: run.head.to_string(),
            author: mask(&run.author).into(),
            started: run.started,
            state,
            standing,
            stage,
            answers,
            reason: message.map(|message| mask(message).chars().take(REASON_CHARS).collect()),
            code: reason.map(|reason| reason.code),
            next: report.as_ref().map(|report| report.next),
            round: report.as_ref().and_then(|report| Some(report.run.as_ref()?.round)),
            revision: progress.decided.as_ref().map_or(0, |decided| decided.revision),
            standing_findings: report.as_ref().map_or(0, standing_findings),
            model_verdicts: reviewers().filter(|reviewer| reviewer.model_verdict.is_some()).count(),
            overruled: report.as_ref().map_or(0, Report::overruled),
            verdict_ms: first.map(|first| first.at).or(progress.posted).map(|at| at.0.saturating_sub(run.started.0)),
            cost: cost(table, run).await?,
            change: run.target.key("").partition,
            blockers: report.iter().flat_map(|report| Blocker::all_in(report, run)).collect(),
        })
    }
}

fn passed_by_waiver(report: &Report) -> Option<String> {
    let waived: Vec<_> = report.findings_that_are(Status::Waived).map(|finding| finding.id.to_string()).collect();
    let has_passed = report.reasons.first().is_some_and(|reason| reason.code == Code::NothingBlocking);
    (has_passed && !waived.is_empty()).then(|| format!("a waiver let it pass: {}", listed(waived)))
}

fn standing_findings(report: &Report) -> usize {
    report.findings.iter().filter(|finding| finding.status.stands()).count()
}

type Whereabouts = (Option<Stage>, Option<(usize, usize)>);

async fn whereabouts(table: &Table, run: &Run, progress: &Progress) -> Result<Whereabouts, Failure> {
    if progress.facts.is_some() {
        return Ok((Some(Stage::Decide), None));
    }
    if matches!(run.target.subject, Subject::Group(_)) {
        return Ok((Some(Stage::Post), None));
    }
    let is_looking_up = Receipt::of_run(table, &run.id).await?.iter().any(|receipt| receipt.served.is_none());
    let unless_looking_up = |stage| Some(if is_looking_up { Stage::Lookup } else { stage });
    let Some(Planned { tasks, .. }) = Planned::find(table, &run.id).await? else {
        return Ok((unless_looking_up(Stage::Dispatch), None));
    };
    let answered = PlannedTask::count_answered(table, &run.id).await?;
    Ok(if answered < tasks {
        (unless_looking_up(Stage::Review), Some((answered, tasks)))
    } else {
        (Some(Stage::Aggregate), None)
    })
}

/// The bill has the run's calls even if it never reached a verdict.
async fn cost(table: &Table, run: &Run) -> Result<Tally, Failure> {
    Ok(Call::of_run(table, run).await?.iter().map(crate::bill::tally).sum())
}
