//! Everything that a run's reviewers said, with credentials masked. What a reviewer concluded is kept as long as the
//! verdict; its raw text expires sooner, and is then marked as gone rather than left out.

use futures::future::try_join_all;
use gavel_pipeline::{Failure, RunId, Table};
use gavel_records::{Answered, Attempt, FAN_OUT, Plan, Planned, PlannedTask, Progress, Received, Turn};
use gavel_redact::{Secrets, mask_answer};
use gavel_verdict::{Ballot, Facts, Reply};
use serde::{Deserialize, Serialize};

use crate::masking::{masked_with, secrets_of};

/// What one reviewer said of one shard.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TranscriptEntry {
    pub ballot: Ballot,
    /// True if the answer was reused from an earlier run. Always false once the plan has expired.
    pub remembered: bool,
    /// The answers that asked for look-ups, with what they were served.
    #[serde(default)]
    pub turns: Vec<Turn>,
    /// The concluding answer and any repair. Empty if no model answered; `None` once the raw text has expired.
    pub attempts: Option<Vec<Attempt>>,
}

/// Lists the answers in the order of the run's facts. Before the facts are sealed, lists the answers so far.
pub async fn transcript(table: &Table, run: &RunId) -> Result<Vec<TranscriptEntry>, Failure> {
    let plan: Plan = match Planned::find(table, run).await? {
        Some(planned) => table.load_if_kept(&planned.plan).await?.unwrap_or_default(),
        None => Plan::default(),
    };
    let (secrets, mut heard) = (&secrets_of(table, run).await?, Vec::new());
    for tasks in plan.tasks.chunks(FAN_OUT) {
        heard.extend(
            try_join_all(tasks.iter().map(|task| asked(table, run, task, secrets))).await?.into_iter().flatten(),
        );
    }
    for old in plan.remembered {
        let answered = table.load_if_kept(&old.memo.answered).await?.map(|answered| masked_answers(answered, secrets));
        let (turns, attempts) = answered.map(|(turns, attempts)| (turns, Some(attempts))).unwrap_or_default();
        let (id, opinion) = (old.memo.ballot.to_string(), old.memo.opinion);
        let ballot = Ballot { id, reviewer: old.reviewer, model: opinion.model, reply: opinion.reply };
        heard.push(TranscriptEntry { ballot, remembered: true, turns, attempts });
    }
    let Some(published) = Progress::load(table, run).await?.facts else { return masked_with(heard, secrets) };

    // Only answers in the facts counted. One that arrived after they were sealed is left out.
    let mut counted = |ballot: Ballot| match heard.iter().position(|one| one.ballot.id == ballot.id) {
        Some(index) => TranscriptEntry { ballot, ..heard.swap_remove(index) },
        None => TranscriptEntry {
            attempts: matches!(ballot.reply, Reply::Missing(_)).then(Vec::new),
            remembered: false,
            turns: Vec::new(),
            ballot,
        },
    };
    masked_with(table.load::<Facts>(&published.facts).await?.ballots.into_iter().map(&mut counted).collect(), secrets)
}

async fn asked(
    table: &Table,
    run: &RunId,
    task: &PlannedTask,
    secrets: &Secrets,
) -> Result<Option<TranscriptEntry>, Failure> {
    let Some(answer) = Received::latest(table, run, &task.id).await? else { return Ok(None) };
    let Some(answered) = table.load_if_kept::<Answered>(&answer).await? else { return Ok(None) };
    let (id, reviewer) = (task.id.to_string(), task.reviewer.clone());
    let ballot = Ballot { id, reviewer, model: answered.opinion.model.clone(), reply: answered.opinion.reply.clone() };
    let (turns, attempts) = masked_answers(answered, secrets);
    Ok(Some(TranscriptEntry { ballot, remembered: false, turns, attempts: Some(attempts) }))
}

fn masked_answers(Answered { mut turns, mut attempts, .. }: Answered, secrets: &Secrets) -> (Vec<Turn>, Vec<Attempt>) {
    mask_answers(&mut turns, &mut attempts, secrets);
    (turns, attempts)
}

pub(crate) fn mask_answers(turns: &mut [Turn], attempts: &mut [Attempt], secrets: &Secrets) {
    for attempt in turns.iter_mut().map(|turn| &mut turn.attempt).chain(attempts) {
        attempt.text = mask_answer(&attempt.text, secrets);
    }
}
