//! Remembers an answer under each piece that it covers, and makes two runs that ask at once share one answer.

use futures::future::try_join_all;
use gavel_change::Piece;
use gavel_ids::{Digest, digest};
use gavel_pipeline::{Envelope, Failure, Key, PayloadRef, Step, Table};
use gavel_records::{
    Answered, Basis, CheckedFinding, FAN_OUT, Memo, Opinion, Run, Served, Task, Turn, finding_key, scope,
};
use gavel_verdict::{Evidence, Reply, Vote, undecided_vote};

use crate::claim::CLAIM;

/// Equal for calls that ask the same about the same change, in any pull request.
fn call_digest(task: &Task) -> Digest {
    let pieces: Vec<_> = task.pieces.iter().map(|piece| &piece.digest).collect();
    let questions: Vec<_> = task.questions.iter().map(|question| finding_key(&question.reported)).collect();
    digest(&(&task.memory, task.prompt_digest(), &task.version, &task.intent, pieces, questions))
}

/// Runs `ask`, unless another run makes the same call at the same moment. Then this waits, and takes that answer.
pub async fn unless_answered(
    table: &Table,
    run: &Run,
    task: &Task,
    ask: impl Future<Output = Result<Step<PayloadRef>, Failure>>,
) -> Result<Step<PayloadRef>, Failure> {
    // A local run has no check, and takes no claim: if it were killed, the next review would wait for that.
    let (Some(piece), Some(_)) = (task.pieces.first(), run.check_name()) else { return ask.await };
    let (call, tree) = (call_digest(task), task.version.tree(run));
    let key = Key::new(format!("call#{}#{call}", scope(&run.target.repository)), "lease");
    let answer = async {
        let is_this_call = |basis: &Basis| basis.call == call && basis.holds_in(tree.as_ref());
        let is_same = |memo: &Memo| memo.passes(&run.policy) && memo.basis.as_ref().is_some_and(is_this_call);
        let memos = Memo::list(table, run, &task.memory, &piece.digest).await?;
        let Some(same) = memos.into_iter().find(is_same) else { return ask.await };
        let Some(answered) = table.load_if_kept(&same.answered).await? else { return ask.await };
        with_raced_findings(table, run, task, answered, same.answered).await.map(Step::Done)
    };
    table.exclusively(&key, CLAIM, answer).await
}

/// `stored` refers to `answered`. Returns the answer that the run goes on with.
pub async fn remember(
    table: &Table,
    run: &Run,
    envelope: &Envelope,
    task: &Task,
    answered: Answered,
    stored: PayloadRef,
) -> Result<PayloadRef, Failure> {
    let mut opinion = answered.opinion.clone();
    let passes = undecided_vote(&opinion.reply, &run.policy) == Vote::Go;
    // An answer that doesn't pass will be asked for again. Only its verified findings are remembered.
    opinion.findings.retain(|finding| passes || matches!(finding.evidence, Evidence::Holds(_)));
    if let Reply::Cast(cast) = &mut opinion.reply {
        cast.summary.clear();
    }
    let (assignment, findings) = (*envelope.payload()?, std::mem::take(&mut opinion.findings));
    let turns = &answered.turns;
    let basis = task.change.map(|change| Basis {
        change,
        version: task.version.clone(),
        task: assignment,
        call: call_digest(task),
        prompt: task.prompt_digest(),
        intent: task.intent_digest(),
        looked_at: Turn::served(turns).map(Served::looked_at).collect(),
        tree: task.version.tree(run).filter(|_| !turns.is_empty() && Turn::unavailable(turns).is_none()),
        at: table.now(),
    });
    let keep = async |piece: &Piece| {
        // A finding on code that is not in these pieces could be about any of them.
        let is_about = |finding: &&CheckedFinding| {
            finding.evidence.is_looked_up()
                || finding.reported.path == piece.path
                || task.pieces.iter().all(|other| other.path != finding.reported.path)
        };
        let opinion = Opinion { findings: findings.iter().filter(is_about).cloned().collect(), ..opinion.clone() };
        if !passes && opinion.findings.is_empty() {
            return Ok(());
        }
        let memo = Memo { ballot: envelope.task.clone(), answered: stored, opinion, basis: basis.clone() };
        memo.record(table, run, &task.memory, &piece.digest).await
    };
    // The first piece goes last, since a waiting run takes it as the sign that all are stored.
    for pieces in task.pieces.rchunks(FAN_OUT) {
        try_join_all(pieces.iter().map(&keep)).await?;
    }
    with_raced_findings(table, run, task, answered, stored).await
}

/// Adds what other runs have found in these pieces since this one was planned, so a parallel run can't dodge a finding.
async fn with_raced_findings(
    table: &Table,
    run: &Run,
    task: &Task,
    mut answered: Answered,
    stored: PayloadRef,
) -> Result<PayloadRef, Failure> {
    let (findings, own) = (&mut answered.opinion.findings, stored);
    let before = findings.len();
    for pieces in task.pieces.chunks(FAN_OUT) {
        let memos =
            try_join_all(pieces.iter().map(|piece| Memo::list(table, run, &task.memory, &piece.digest))).await?;
        let raced =
            memos.into_iter().flatten().filter(|memo| memo.answered != own && !task.known.contains(&memo.ballot));
        for finding in raced.flat_map(|memo| memo.opinion.findings) {
            if !findings.contains(&finding) {
                findings.push(finding);
            }
        }
    }
    if findings.len() == before { Ok(stored) } else { table.save(&answered, stored.keep).await }
}
