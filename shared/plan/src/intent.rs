//! The `intent` reviewer's calls. They are planned apart from the others, so that no word of its texts or its findings
//! can reach those.

use gavel_ask::prompt;
use gavel_change::Change;
use gavel_pipeline::Failure;
use gavel_records::{Plan, PlannedIntent, Share, Stated, Task};
use gavel_verdict::{Reading, Reviewer, SCOPE};

use crate::planner::Planning;
use crate::shards::{Shard, Workload, other_paths, shards};

/// The first call judges every claim, so it is told of many of the files that it doesn't see.
const OTHER_PATHS_BYTES: usize = 4_000;

impl Planning<'_> {
    /// `None` if the panel has no such reviewer. An empty change has no texts.
    pub async fn intent(&self, change: &Change) -> Result<Option<(Reviewer, PlannedIntent)>, Failure> {
        let run = self.run;
        let Some(reviewer) = run.policy.intent_reviewer(&run.base_branch) else { return Ok(None) };
        let stated: Stated = match run.stated.as_ref().filter(|_| !change.files.is_empty()) {
            Some((_, stored)) => self.table.load(stored).await?,
            None => Stated::default(),
        };
        let (texts, is_cut) = (stated.files(), stated.is_cut());
        let planned = PlannedIntent { reviewer: reviewer.name.clone(), texts, is_cut, lead: None };
        Ok(Some((reviewer, planned)))
    }

    /// The `intent` reviewer reads every file that another reviewer reads. With no stated text it has no workload, and
    /// is asked nothing.
    pub fn intent_workload(&self, reviewer: &Reviewer, plan: &Plan, files: usize) -> Option<Workload> {
        let texts = plan.intent.as_ref().map(|intent| intent.texts.clone()).filter(|texts| !texts.is_empty())?;
        let bare = self.bare_task(reviewer);
        let system = prompt::intent_system(reviewer, bare.look_up_bytes > 0);
        let files = (0..files).filter(|file| matches!(plan.parts[*file].reading, Reading::Routed(_))).collect();
        Some(Workload { template: Task { system, texts, citations: [SCOPE.into()].into(), ..bare }, files })
    }
}

/// `beside` is the whole change, if only some of its paths are reviewed. No call then gets `Share::Whole`.
pub(crate) fn intent_shards(
    change: &Change,
    beside: Option<&Change>,
    workloads: &[Workload],
    shard_bytes: usize,
) -> Vec<Shard> {
    let whole = beside.unwrap_or(change);
    let mut shards = shards(change, whole, workloads, shard_bytes);
    let share = if shards.len() == 1 && beside.is_none() { Share::Whole } else { Share::First };
    if let Some(Shard { task, .. }) = shards.first_mut() {
        (task.share, task.other_paths) = (share, other_paths(whole, &task.pieces, OTHER_PATHS_BYTES));
    }
    shards
}
