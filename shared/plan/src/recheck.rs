//! What earlier look-ups give in this run. They are served again to find out, which takes no model call.
//! A remembered pass stands only while its results are the same, and a finding's looked-up line may have gone.

use std::collections::{BTreeMap, BTreeSet};

use gavel_ids::Digest;
use gavel_ledger::{search_for, shows_gone};
use gavel_pipeline::{Envelope, Failure, Stage, Step, Table};
use gavel_records::{Basis, Batch, ChangeVersion, LookUpOrder, LookedAt, Run, Served, finding_key};
use gavel_verdict::{LookUpResult, Reported};

pub(crate) struct Recheck {
    tree: Option<Digest>,
    digests: BTreeMap<Batch, Digest>,
    /// As in [`gavel_records::Plan::gone`].
    pub gone: BTreeSet<String>,
}

impl Recheck {
    /// After a hand-over, `lookup` has the run planned again.
    pub async fn of(
        table: &Table,
        run: &Run,
        version: &ChangeVersion,
        bases: Vec<&Basis>,
        findings: Vec<&Reported>,
    ) -> Result<Step<Self>, Failure> {
        let tree = version.tree(run);
        let unsure = bases.into_iter().filter(|basis| !basis.holds_in(tree.as_ref()));
        let searches: Vec<_> = findings.into_iter().filter_map(|one| Some((one, search_for(one)?))).collect();
        let earlier = unsure.flat_map(|basis| &basis.looked_at).map(|then| &then.batch);
        let batches: BTreeSet<&Batch> = earlier.chain(searches.iter().map(|(_, search)| search)).collect();
        let mut served = Vec::new();
        if !batches.is_empty() && run.policy.look_ups {
            let again = Envelope::nudge(Stage::Dispatch, &run.id);
            match LookUpOrder::place(table, &again, batches.into_iter().cloned().collect()).await? {
                Step::Done(results) => served = results,
                Step::HandOver(order) => return Ok(Step::HandOver(order)),
            }
        }
        let results: BTreeMap<&Batch, &[LookUpResult]> = served.iter().map(|one| (&one.batch, &*one.results)).collect();
        let is_gone = |(finding, search): &&(&Reported, Batch)| {
            results.get(search).is_some_and(|results| shows_gone(finding, results))
        };
        Ok(Step::Done(Self {
            tree,
            gone: searches.iter().filter(is_gone).map(|(finding, _)| finding_key(finding)).collect(),
            digests: served.iter().map(Served::looked_at).map(|now| (now.batch, now.digest)).collect(),
        }))
    }

    pub fn upholds(&self, basis: &Basis) -> bool {
        let is_same = |then: &LookedAt| self.digests.get(&then.batch) == Some(&then.digest);
        basis.holds_in(self.tree.as_ref()) || basis.looked_at.iter().all(is_same)
    }
}
