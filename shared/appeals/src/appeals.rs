//! The services that appeals use, and the change that a judge reads.

use async_trait::async_trait;
use gavel_change::Change;
use gavel_ledger::{Entry, QuotedFile};
use gavel_memory::Entries;
use gavel_pipeline::{Failure, Queue, Table};
use gavel_records::{Dispute, Plan, Planned, Run};
use gavel_verdict::{Effort, Reviewer};

/// How many appeals a finding may lose. Without a limit, each edit beside it would get the author another judge.
pub(crate) const MOST_LOST: usize = 3;

#[async_trait]
pub trait Judges: Sync {
    /// The models, in fallback order, and the effort of the judge of this reviewer's findings.
    fn judge_for(&self, reviewer: Reviewer) -> (Vec<String>, Option<Effort>);

    /// The file that a judge has quoted. `path` is a model's text, so it must go into no request.
    async fn quoted_file(&self, run: &Run, path: &str) -> Result<QuotedFile, Failure>;
}

pub struct Appeals<'a> {
    pub table: &'a Table,
    pub queue: &'a dyn Queue,
    pub judges: &'a dyn Judges,
}

/// A run's plan and its change.
pub struct ReviewedChange {
    pub plan: Plan,
    pub change: Change,
}

impl ReviewedChange {
    /// `None` if the run's change was not read, or has expired. It waits while the run is being planned.
    pub async fn in_run(table: &Table, run: &Run) -> Result<Option<Self>, Failure> {
        let Some(planned) = table.awaited_result::<Planned>(&Planned::key(&run.id)).await? else { return Ok(None) };
        let Some(plan) = table.load_if_kept::<Plan>(&planned.plan).await? else { return Ok(None) };
        let Some(change) = &plan.change else { return Ok(None) };
        Ok(table.load_if_kept(change).await?.map(|change| Self { plan, change }))
    }
}

impl Appeals<'_> {
    pub(crate) fn entries<'a>(&'a self, run: &'a Run) -> Entries<'a> {
        Entries { table: self.table, repository: &run.target.repository }
    }

    /// The finding's disputes, oldest first, each with a digest of the code that it is about.
    pub async fn disputes_of(&self, run: &Run, entry: &Entry) -> Result<Vec<(Dispute, gavel_ids::Digest)>, Failure> {
        let mut disputes = Vec::new();
        for (name, code) in &entry.disputes {
            let stored: Option<Dispute> = self.table.get(&Dispute::key(&run.target, name)).await?;
            disputes.extend(stored.map(|dispute| (dispute, code.clone())));
        }
        Ok(disputes)
    }
}
