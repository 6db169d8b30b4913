//! An operator's command goes through `dispatch`, as a comment's does, so the same rules and the same audit apply.

use std::time::Duration;

use gavel_pipeline::{EventId, Failure, RunId};
use gavel_records::{Command, Event, EventKind, Run};
use serde::Serialize;

use crate::Gate;
use crate::gate::random;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(90);

#[derive(Debug, Serialize)]
pub struct Answer {
    pub run: RunId,
    pub who: String,
    pub refused: bool,
    pub answer: String,
}

impl Gate {
    pub async fn order(&self, run: &RunId, command: Command) -> Result<Answer, Failure> {
        let repository = Run::load(&self.table, run).await?.target.repository;
        let who = self.who().await?;
        let kind = EventKind::Order { run: run.clone(), who: who.clone(), command };
        let event = Event { id: EventId::of(&random()?), repository, at: self.table.now(), kind };
        event.send(&self.table, &*self.host.queue()?).await?;
        let answer = self.answer_to(&event, ANSWER_TIMEOUT).await?.ok_or_else(|| {
            Failure::retry("the command is queued, but dispatch has not answered: `gavel doctor` looks for the cause")
        })?;
        // A gate that does not say is not taken to have accepted.
        let refused = self.table.get(&event.refusal_key()).await?.unwrap_or(true);
        Ok(Answer { run: run.clone(), who, refused, answer })
    }
}
