//! A remembered pass stands only while its look-ups give the same results. They are served again to find out, which
//! takes no model call.

use std::collections::{BTreeMap, BTreeSet};

use gavel_ids::Digest;
use gavel_pipeline::{Envelope, Failure, Stage, Step, Table};
use gavel_records::{Basis, Batch, ChangeVersion, LookUpOrder, LookedAt, Run, Served};

/// What remembered look-ups give in this run.
pub(crate) struct StillServed {
    tree: Option<Digest>,
    digests: BTreeMap<Batch, Digest>,
}

impl StillServed {
    pub fn upholds(&self, basis: &Basis) -> bool {
        let is_same = |then: &LookedAt| self.digests.get(&then.batch) == Some(&then.digest);
        basis.holds_in(self.tree.as_ref()) || basis.looked_at.iter().all(is_same)
    }
}

/// After a hand-over, `lookup` has the run planned again.
pub(crate) async fn still_served(
    table: &Table,
    run: &Run,
    version: &ChangeVersion,
    bases: Vec<&Basis>,
) -> Result<Step<StillServed>, Failure> {
    let tree = version.tree(run);
    let unsure = bases.into_iter().filter(|basis| !basis.holds_in(tree.as_ref()));
    let batches: BTreeSet<&Batch> = unsure.flat_map(|basis| &basis.looked_at).map(|then| &then.batch).collect();
    if batches.is_empty() {
        return Ok(Step::Done(StillServed { tree, digests: BTreeMap::new() }));
    }
    let again = Envelope::nudge(Stage::Dispatch, &run.id);
    Ok(match LookUpOrder::place(table, &again, batches.into_iter().cloned().collect()).await? {
        Step::Done(served) => {
            let digests = served.iter().map(Served::looked_at).map(|now| (now.batch, now.digest)).collect();
            Step::Done(StillServed { tree, digests })
        }
        Step::HandOver(order) => Step::HandOver(order),
    })
}
