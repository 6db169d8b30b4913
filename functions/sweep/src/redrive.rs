//! Replays a dead letter. A run's failure is already part of its verdict, so the run is asked for again;
//! the new one pays only for the answers that are missing.

use gavel_pipeline::{Envelope, EventId, Failure, Queue, Stage, Table};
use gavel_records::{Assignment, Command, Event, EventKind, Run};

/// Returns false if the letter's run is over and nothing is left to do.
pub async fn redrive(table: &Table, queue: &dyn Queue, letter: &Envelope, who: &str) -> Result<bool, Failure> {
    let stands_alone = match (letter.stage, &letter.payload_ref) {
        (Stage::Review, Some(payload)) => {
            matches!(table.load(payload).await, Ok(Assignment::Diagnose(_) | Assignment::Judge(_)))
        }
        (_, payload) => payload.is_some(),
    };
    if stands_alone {
        return queue.send(std::slice::from_ref(letter)).await.map(|()| true);
    }
    let Some(run) = Run::find(table, &letter.run).await? else { return Ok(false) };
    if !run.is_live(table).await? {
        // Its check may still be waiting to be closed.
        return queue.send(&[Envelope::nudge(Stage::Post, &run.id)]).await.map(|()| false);
    }
    let kind = EventKind::Order { run: run.id.clone(), who: who.into(), command: Command::Retry };
    let event =
        Event { id: EventId::of(&("redrive", letter)), repository: run.target.repository, at: table.now(), kind };
    event.send(table, queue).await.map(|()| true)
}
