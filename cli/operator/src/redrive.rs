//! Replays the dead letters that are there now, each once. A letter is deleted only after it has been replayed.

use std::fmt;

use futures::future::try_join_all;
use gavel_pipeline::{Failure, Stage};
use serde::Serialize;

use crate::Gate;

#[derive(Debug, Default, Serialize)]
pub struct Redriven {
    pub replayed: usize,
    /// Their runs were over, so they were only deleted.
    pub obsolete: usize,
    /// Messages that are not envelopes. They stay on the dead-letter queue.
    pub unreadable: usize,
}

impl Gate {
    pub async fn redrive(&self) -> Result<Redriven, Failure> {
        let (who, queue) = (self.who().await?, self.host.queue()?);
        // Read all letters first. Otherwise a letter that fails again at once would be replayed for ever.
        let letters = try_join_all(Stage::ALL.map(|stage| self.host.dead_letters(stage))).await?;
        let mut redriven = Redriven::default();
        for letter in letters.iter().flatten() {
            let Some(envelope) = &letter.envelope else {
                redriven.unreadable += 1;
                continue;
            };
            match gavel_sweep::redrive(&self.table, &*queue, envelope, &who).await? {
                true => redriven.replayed += 1,
                false => redriven.obsolete += 1,
            }
            self.host.delete_dead_letter(letter).await?;
        }
        Ok(redriven)
    }
}

impl fmt::Display for Redriven {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { replayed, obsolete, unreadable } = self;
        write!(f, "Dead letters: {replayed} replayed, {obsolete} no longer needed")?;
        if *unreadable > 0 {
            write!(f, ", {unreadable} left because they are not Gavel's envelopes")?;
        }
        write!(f, ".")
    }
}
