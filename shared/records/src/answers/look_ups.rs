//! Look-ups on their way to `lookup` and back. A task is served each order once, so every delivery sees the same.

use gavel_ids::{Digest, digest};
use gavel_pipeline::{Envelope, Failure, Key, PayloadRef, Retention, RunId, Stage, Step, Table, Time};
use gavel_verdict::{Excerpt, LookUp, LookUpResult};
use serde::{Deserialize, Serialize};

use crate::{Attempt, Run};

/// The most that one conversation is served, over all its batches.
pub const LOOK_UP_BYTES: usize = 60_000;
const RECEIPT: &str = "look-ups#";

/// The look-ups of one answer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Batch {
    pub look_ups: Vec<LookUp>,
    /// The most that their results may hold together.
    pub bytes: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Served {
    pub batch: Batch,
    pub results: Vec<LookUpResult>,
    /// How much of the batch's allowance they use.
    pub bytes: usize,
    /// Why the repository could not be read. There are then no results.
    pub unavailable: Option<String>,
    /// True if the reason in `unavailable` may be temporary.
    pub is_outage: bool,
}

/// An answer that asked for look-ups.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    pub attempt: Attempt,
    /// `None` until `lookup` has answered.
    pub served: Option<Served>,
}

/// What a remembered answer was served, without the text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LookedAt {
    pub batch: Batch,
    pub digest: Digest,
}

/// The payload of an envelope for `lookup`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LookUpOrder {
    pub batches: Vec<Batch>,
    /// Sent once the results are stored.
    pub reply: Envelope,
}

/// How far an order has come.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    pub look_ups: usize,
    pub placed: Time,
    /// Refers to a list of [`Served`].
    pub served: Option<(PayloadRef, Time)>,
}

impl Served {
    /// Line numbers are left out of the digest, since code that has only shifted says the same.
    pub fn looked_at(&self) -> LookedAt {
        let shown = self.results.iter().map(|LookUpResult { asked, excerpts, names, note, .. }| {
            let is_only_numbers = matches!(asked, LookUp::Read { .. }) && !excerpts.is_empty();
            let note = note.as_ref().filter(|_| !is_only_numbers);
            (excerpts.iter().map(|excerpt| (&excerpt.path, &excerpt.lines)).collect::<Vec<_>>(), names, note)
        });
        LookedAt { batch: self.batch.clone(), digest: digest(&shown.collect::<Vec<_>>()) }
    }
}

impl Turn {
    pub fn served(turns: &[Self]) -> impl Iterator<Item = &Served> {
        turns.iter().filter_map(|turn| turn.served.as_ref())
    }

    pub fn excerpts(turns: &[Self]) -> impl Iterator<Item = &Excerpt> {
        Self::served(turns).flat_map(|served| &served.results).flat_map(|result| &result.excerpts)
    }

    pub fn unavailable(turns: &[Self]) -> Option<&String> {
        Self::served(turns).find_map(|served| served.unavailable.as_ref())
    }
}

impl LookUpOrder {
    /// What the run was served for these batches, one for each, or else the envelope that asks for it.
    pub async fn place(table: &Table, reply: &Envelope, batches: Vec<Batch>) -> Result<Step<Vec<Served>>, Failure> {
        let order = Self { batches, reply: reply.clone() };
        match order.receipt(table).await?.and_then(|receipt| receipt.served) {
            Some((served, _)) => table.load(&served).await.map(Step::Done),
            None => order.envelope(table).await.map(Step::HandOver),
        }
    }

    pub async fn envelope(&self, table: &Table) -> Result<Envelope, Failure> {
        table.first(&self.key(), &self.unserved(table.now()), Retention::Source).await?;
        let Envelope { run, task, .. } = self.reply.clone();
        Ok(Envelope::new(Stage::Lookup, run, task, table.save(self, Retention::Source).await?))
    }

    pub async fn receipt(&self, table: &Table) -> Result<Option<Receipt>, Failure> {
        table.get(&self.key()).await
    }

    /// Stores the order's results. If it has results already, those are kept.
    pub async fn record(&self, table: &Table, served: &[Served]) -> Result<(), Failure> {
        let (stored, now) = (table.save(&served, Retention::Source).await?, table.now());
        let fill = |receipt: Option<Receipt>| {
            let receipt = receipt.unwrap_or_else(|| self.unserved(now));
            Ok(Receipt { served: receipt.served.or(Some((stored, now))), ..receipt })
        };
        table.update(&self.key(), Retention::Source, fill).await.map(drop)
    }

    /// Records why the order has no results.
    pub async fn refuse(&self, table: &Table, failure: &Failure) -> Result<(), Failure> {
        let (unavailable, is_outage) = (Some(failure.message.clone()), !failure.is_permanent());
        let empty =
            |batch| Served { batch, results: Vec::new(), bytes: 0, unavailable: unavailable.clone(), is_outage };
        self.record(table, &Vec::from_iter(self.batches.iter().cloned().map(empty))).await
    }

    fn unserved(&self, placed: Time) -> Receipt {
        Receipt { look_ups: self.batches.iter().map(|batch| batch.look_ups.len()).sum(), placed, served: None }
    }

    fn key(&self) -> Key {
        Run::key(&self.reply.run, format!("{RECEIPT}{}", digest(&(&self.reply.task, &self.batches))))
    }
}

impl Receipt {
    pub async fn of_run(table: &Table, run: &RunId) -> Result<Vec<Self>, Failure> {
        table.list(&Run::key(run, "").partition, RECEIPT).await
    }
}
