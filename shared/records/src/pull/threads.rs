//! Where Gavel has commented on findings. Anyone with write access can edit a comment, so its text alone does not
//! show which finding a thread is about.

use std::collections::BTreeSet;

use gavel_pipeline::{Failure, Retention, Table};
use gavel_verdict::FindingId;
use serde::{Deserialize, Serialize};

use crate::Target;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FindingThread {
    pub path: String,
    pub line: u32,
    pub finding: FindingId,
}

impl FindingThread {
    pub async fn list(table: &Table, target: &Target) -> Result<BTreeSet<Self>, Failure> {
        Ok(table.get(&target.key("threads")).await?.unwrap_or_default())
    }

    pub async fn record(table: &Table, target: &Target, new: &BTreeSet<Self>) -> Result<(), Failure> {
        if new.is_empty() {
            return Ok(());
        }
        let add = |old: Option<BTreeSet<Self>>| Ok(&old.unwrap_or_default() | new);
        table.update(&target.key("threads"), Retention::Record, add).await.map(drop)
    }
}
