//! Reads the findings that bear on a run.

use std::sync::OnceLock;

use gavel_change::{Change, FileChange};
use gavel_ids::Digest;
use gavel_ledger::{Entry, Ledger, Recall, Recalled, View, Work, number, still_open};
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
    /// `None` if the panel has no `intent` reviewer. Its findings then don't apply.
    pub texts: Option<&'files [FileChange]>,
    pub ledger: &'a Ledger,
    /// As [`answered_keys`] gives them.
    pub answered: &'a [Digest],
}

/// The keys of the findings that these answers reported, and then of those that they left out as already known.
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

    pub fn findings(&self, work: &Work, entries: &[Entry]) -> Vec<Recalled> {
        let Self { view, whole, ledger, answered, run, .. } = *self;
        let (policy, base_branch) = (&run.policy, &run.base_branch);
        let recall = |view: &View<'files>, texts, work: &Work, entries: Vec<&Entry>| {
            let version = OnceLock::new();
            Recall { view, whole, texts, work, ledger, policy, base_branch, answered, version }.findings(entries)
        };
        let (of_intent, others): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| entry.is_of_intent);
        let mut all = recall(view, &[], work, others);
        if let Some(texts) = self.texts.filter(|_| !of_intent.is_empty()) {
            all.extend(recall(&view.with_texts(texts), texts, &work.with_texts(texts), of_intent));
        }
        number(&mut all, answered, ledger);
        all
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
    if (Entries { table, repository: &run.target.repository }).is_empty().await? {
        return Ok(Vec::new());
    }
    let change: Change = table.load(change).await?;
    let whole: Option<Change> = if let Some(whole) = &plan.whole { Some(table.load(whole).await?) } else { None };
    let view = View::of(&change.files);
    let (whole, texts) = (whole.as_ref().unwrap_or(&change), plan.intent.as_ref().map(|intent| &intent.texts[..]));
    let memory = Memory { table, run, view: &view, whole, texts, ledger, answered };
    let entries = memory.entries(work).await?;
    Ok(memory.findings(work, &entries))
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
