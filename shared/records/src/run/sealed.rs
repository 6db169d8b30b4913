//! A run's findings, fixed once its answers are in.

use gavel_pipeline::{Failure, Key, PayloadRef, RunId, Table};
use serde::{Deserialize, Serialize};

use crate::{Run, Tally, Target};

#[derive(Serialize, Deserialize)]
pub struct Sealed {
    /// The run's facts, before waivers, approvals and other decisions of people are applied.
    pub facts: PayloadRef,
    pub cost: Tally,
    /// The heads on which this same change was reviewed. An approval of one is an approval of all.
    pub same_heads: Vec<String>,
    /// It was sealed without waiting for every answer, so more may come.
    #[serde(default)]
    pub halted: bool,
    /// It owns a finding that was raised too late to be asked about, so another run must follow.
    #[serde(default)]
    pub is_outdated: bool,
}

impl Sealed {
    /// Kept as long as the facts, since an approval may come after the run's source has expired.
    pub fn key(run: &RunId) -> Key {
        Run::key(run, "sealed")
    }

    /// The sealed record of each finished run that the target has had on this merge base and head.
    pub async fn of_change(table: &Table, target: &Target, merge_base: &str, head: &str) -> Result<Vec<Self>, Failure> {
        let mut sealed = Vec::new();
        for (run, _) in Run::on_head(table, &target.repository, head).await? {
            if run.target.subject == target.subject && run.base == merge_base {
                sealed.extend(table.get::<Self>(&Self::key(&run.id)).await?);
            }
        }
        Ok(sealed)
    }

    pub fn claim_key(run: &RunId) -> Key {
        Run::key(run, "seal")
    }
}
