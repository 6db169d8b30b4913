//! What a merge into a gated branch settles: the work's findings no longer follow its branch, commits or lines.

use gavel_ledger::{Sighting, Tie};
use gavel_pipeline::{Failure, Table};
use gavel_records::Run;

use crate::Entries;

/// `run` is the pull request's last. Its waivers must have been shared first. It is safe to repeat.
pub async fn settle_merged(table: &Table, run: &Run) -> Result<(), Failure> {
    let Some(pull) = run.target.pull_name() else { return Ok(()) };
    let (entries, branches) = (Entries { table, repository: &run.target.repository }, run.branches());
    // Look the findings up by pull request. Its branch may hold other work by now, which a late event must not settle.
    for entry in entries.load(&entries.tied_to_branches(&[pull.clone()].into()).await?).await? {
        entries.edit(&entry.key, |entry| entry.merge(&pull, &branches)).await?;
        let is_needed = !entry.waivers.is_empty()
            || !entry.disputes.is_empty()
            || entry.sightings.iter().any(|sighting| !sighting.branches.contains(&pull) && !sighting.is_merged);
        let lines = entry.sightings.iter().flat_map(Sighting::ties).filter(|tie| matches!(tie, Tie::Line(..)));
        // The pull request's own tie goes last, since a repeat starts from it.
        let ended = run.branch.clone().into_iter().chain([pull.clone()]).map(Tie::Branch);
        for tie in Vec::from_iter(lines.filter(|_| !is_needed).chain(ended)) {
            entries.untie(&entry.key, &tie).await?;
        }
    }
    Ok(())
}
