//! Where the ledger of a pull request or a branch is kept.

use gavel_ledger::Ledger;
use gavel_pipeline::{Failure, Key, PayloadRef, Retention, RunId, Seen, Table};
use serde::{Deserialize, Serialize};

use crate::Target;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredLedger {
    pub ledger: Ledger,
    /// The run of the last round, and its `Change`.
    pub last: Option<(RunId, PayloadRef)>,
}

impl StoredLedger {
    /// The record under this key holds a `PayloadRef` to the stored ledger.
    pub fn key(target: &Target) -> Key {
        target.key("rounds")
    }

    pub async fn read(table: &Table, target: &Target) -> Result<(Self, Seen), Failure> {
        let (payload, seen) = table.read(&Self::key(target)).await?;
        Ok((if let Some(payload) = payload { table.load(&payload).await? } else { Self::default() }, seen))
    }

    pub async fn write(&self, table: &Table, target: &Target, seen: Seen) -> Result<(), Failure> {
        let payload = table.save(self, Retention::Record).await?;
        let written = table.swap(&Self::key(target), seen, &payload, Retention::Record).await?;
        written.map(drop).ok_or_else(|| Failure::retry("another run was writing the ledger"))
    }
}
