//! Reads the findings that bear on a run.

use std::sync::OnceLock;

use gavel_change::Change;
use gavel_ids::Digest;
use gavel_ledger::{Entry, Ledger, Recall, Recalled, View, Work, still_open};
use gavel_pipeline::{Failure, Table};
use gavel_records::{Opinion, Plan, Run};
use gavel_verdict::{Finding, status};

use crate::Entries;

/// One run's change, with what is needed to ask how findings stand on it.
pub struct Memory<'a, 'files> {
    pub table: &'a Table,
    pub run: &'a Run,
    pub view: &'a View<'files>,
    pub whole: &'a Change,
    pub ledger: &'a Ledger,
    /// As [`answered_keys`] gives them.
    pub answered: &'a [Digest],
}

/// The keys of the findings that these answers reported, and then of those that they left out.
pub fn answered_keys<'a>(opinions: impl Iterator<Item = &'a Opinion> + Clone) -> Vec<Digest> {
    let reported = opinions.clone().flat_map(|opinion| &opinion.reported);
    reported.chain(opinions.flat_map(|opinion| &opinion.left_out)).cloned().collect()
}

impl<'files> Memory<'_, 'files> {
    pub async fn entries(&self, work: &Work) -> Result<Vec<Entry>, Failure> {
        let entries = Entries { table: self.table, repository: &self.run.target.repository };
        let mut keys = entries.tied_to(self.view, work).await?;
        keys.extend(self.answered.iter().cloned());
        entries.load(&keys).await
    }

    pub fn recall<'a>(&'a self, work: &'a Work) -> Recall<'a, 'files> {
        let Self { view, whole, ledger, answered, run, .. } = *self;
        let (policy, base_branch) = (&run.policy, &run.base_branch);
        Recall { view, whole, work, ledger, policy, base_branch, answered, version: OnceLock::new() }
    }
}

/// How findings stand on a planned run now, with whatever its answers and other runs' have established since.
pub async fn recall_planned(
    table: &Table,
    run: &Run,
    plan: &Plan,
    ledger: &Ledger,
    answered: &[Digest],
) -> Result<Vec<Recalled>, Failure> {
    let (Some(work), Some(change)) = (&plan.work, &plan.change) else { return Ok(Vec::new()) };
    if (Entries { table, repository: &run.target.repository }).are_none().await? {
        return Ok(Vec::new());
    }
    let change: Change = table.load(change).await?;
    let whole: Option<Change> = if let Some(whole) = &plan.whole { Some(table.load(whole).await?) } else { None };
    let view = View::of(&change.files);
    let memory = Memory { table, run, view: &view, whole: whole.as_ref().unwrap_or(&change), ledger, answered };
    let entries = memory.entries(work).await?;
    Ok(memory.recall(work).findings(&entries))
}

/// For a run that gave its change to no reviewer: the branch's blockers, as they last stood. New ones get their ids.
pub async fn recall_unread(table: &Table, run: &Run, ledger: &mut Ledger) -> Result<Vec<Finding>, Failure> {
    let (entries, branches) = (Entries { table, repository: &run.target.repository }, run.branches());
    let entries = entries.load(&entries.tied_to_branches(&branches).await?).await?;
    let could_block = |finding: &Finding| {
        let names = std::slice::from_ref(&finding.reported.path);
        status(&Finding { fix: None, ..finding.clone() }, names, &run.base_branch, &run.policy).stands()
    };
    Ok(still_open(&entries, &branches, ledger).into_iter().filter(could_block).collect())
}
