//! Finds out where a run's work stands in its repository's history, as far as the findings on record need that.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use gavel_change::Change;
use gavel_ids::CommitSha;
use gavel_ledger::{BaseEdit, Entry, Recalled, Standing, Work};
use gavel_pipeline::Failure;
use gavel_records::Run;

#[async_trait]
pub trait History: Send + Sync {
    /// The commits that the change contains.
    async fn commits(&self, run: &Run) -> Result<BTreeSet<CommitSha>, Failure>;

    /// The files that differ between an earlier merge base and this one.
    async fn base_edits(&self, earlier: &CommitSha) -> Result<BTreeMap<String, BaseEdit>, Failure>;

    /// The files of the change that have uncommitted edits.
    async fn uncommitted(&self, _change: &Change) -> Result<BTreeSet<String>, Failure> {
        Ok(BTreeSet::new())
    }

    /// Those of these commits that the merge base has. GitHub tells of its merges, so it needs neither this nor
    /// [`Self::base_texts`].
    async fn merged(&self, _commits: BTreeSet<CommitSha>) -> Result<BTreeSet<CommitSha>, Failure> {
        Ok(BTreeSet::new())
    }

    /// These files as the merge base has them. One that it lacks is empty.
    async fn base_texts(&self, _paths: BTreeSet<String>) -> Result<BTreeMap<String, String>, Failure> {
        Ok(BTreeMap::new())
    }
}

/// Records in `work` which of these findings' commits and hunks have reached the merge base.
pub(crate) async fn find_merged(history: &dyn History, entries: &[Entry], work: &mut Work) -> Result<(), Failure> {
    let sightings = entries.iter().flat_map(|entry| &entry.sightings);
    let mut elsewhere: Vec<_> = sightings.filter(|sighting| sighting.version.base != work.version.base).collect();
    if elsewhere.is_empty() {
        return Ok(());
    }
    work.merged_commits = history.merged(elsewhere.iter().flat_map(|it| it.commits.clone()).collect()).await?;
    elsewhere.retain(|sighting| !sighting.is_in_base_of(work));
    let hunks: Vec<_> = elsewhere.iter().flat_map(|sighting| sighting.hunks()).collect();
    let texts = history.base_texts(hunks.iter().map(|hunk| hunk.path.clone()).collect()).await?;
    let hunks: BTreeMap<_, _> =
        hunks.into_iter().map(|hunk| ((hunk.path.clone(), hunk.digest.clone()), hunk)).collect();
    let merged =
        hunks.into_iter().filter(|(_, hunk)| texts.get(&hunk.path).is_some_and(|text| hunk.is_applied_in(text)));
    work.merged_hunks = merged.map(|(name, _)| name).collect();
    Ok(())
}

/// Notes how the base has changed since the findings that may be asked about were open. False if it has not moved.
pub(crate) async fn compare_bases(
    history: &dyn History,
    recalled: &[Recalled],
    work: &mut Work,
) -> Result<bool, Failure> {
    let owned = recalled.iter().filter(|one| one.standing == Standing::Owned && one.could_block);
    let bases: BTreeSet<CommitSha> = owned.flat_map(|one| one.entry.bases_to_compare(work)).cloned().collect();
    for base in &bases {
        let edits = match history.base_edits(base).await {
            // An earlier base that no longer exists can't be compared, so it counts as unchanged.
            Err(failure) if failure.is_permanent() => BTreeMap::new(),
            edits => edits?,
        };
        work.base_edits.insert(base.clone(), edits);
    }
    Ok(!bases.is_empty())
}
