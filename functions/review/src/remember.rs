//! Remembers a valid, non-abstaining opinion under each piece that it covers, with that piece's findings.

use futures::future::try_join_all;
use gavel_change::Piece;
use gavel_pipeline::{Failure, PayloadRef, Retention, Table, TaskId};
use gavel_records::{FAN_OUT, Memo, Opinion, Run, Sighting, Task};
use gavel_verdict::{Reply, Vote, undecided_vote};

/// Returns the findings of any answer about the same pieces that was remembered first.
pub async fn remember(
    table: &Table,
    run: &Run,
    ballot: &TaskId,
    task: &Task,
    opinion: &Opinion,
    answered: PayloadRef,
) -> Result<Vec<Sighting>, Failure> {
    if undecided_vote(&opinion.reply, &run.policy) != Vote::Go {
        return Ok(Vec::new());
    }
    let mut reply = opinion.reply.clone();
    if let Reply::Cast(cast) = &mut reply {
        cast.summary.clear();
    }
    let keep = async |piece: &Piece| {
        // A finding on a file that was not shown could be about any of these.
        let is_about = |finding: &&Sighting| {
            finding.reported.path == piece.path || task.pieces.iter().all(|other| other.path != finding.reported.path)
        };
        let opinion = Opinion {
            model: opinion.model.clone(),
            reply: reply.clone(),
            findings: opinion.findings.iter().filter(is_about).cloned().collect(),
            asked: opinion.asked.clone(),
            fixes: opinion.fixes.clone(),
        };
        let key = Memo::key(&run.target.repository, &task.memory, &piece.digest);
        let memo = Memo { ballot: ballot.clone(), answered, opinion };
        let first = table.first(&key, &memo, Retention::Source).await?;
        if first.passes(&run.policy) {
            // Where earlier findings were asked about, the piece was read again on purpose.
            let raced = first.answered != answered && task.questions.is_empty();
            return Ok(if raced { first.opinion.findings } else { Vec::new() });
        }
        // The policy has become too strict for the earlier answer.
        table.update(&key, Retention::Source, |_| Ok(memo.clone())).await.map(|_| Vec::new())
    };
    let mut earlier = Vec::new();
    for pieces in task.pieces.chunks(FAN_OUT) {
        earlier.extend(try_join_all(pieces.iter().map(&keep)).await?.into_iter().flatten());
    }
    Ok(earlier)
}
