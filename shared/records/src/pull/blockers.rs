//! A repository's blockers by path and quote, so that the same code carries its blocker into a new pull request.
//! One that was renamed or moved while it stood is also found by the lines that it became.

use std::collections::BTreeSet;

use futures::future::try_join_all;
use gavel_change::Change;
use gavel_ids::digest;
use gavel_pipeline::{Failure, Key, Repository, Retention, Table};
use gavel_verdict::{Evidence, Fix, Reported};
use serde::de::DeserializeOwned;

use crate::{Entry, Ledger, NO_REPOSITORY, Target, finding_key, scope};

/// With more files than this, one query for the whole index is cheaper than one for each.
const QUERIES: usize = 40;

fn partition(repository: &Repository) -> String {
    format!("blockers#{}", scope(repository))
}

pub(crate) fn prefix(path: &str) -> String {
    format!("{}#", &digest(&path)[..16])
}

fn key(repository: &Repository, path: &str, reported: &Reported) -> Key {
    Key::new(partition(repository), prefix(path) + &finding_key(reported))
}

fn paths(entry: &Entry) -> BTreeSet<&String> {
    entry.trails.iter().map(|trail| &trail.path).chain([&entry.finding.reported.path]).collect()
}

pub async fn index_blocker(table: &Table, repository: &Repository, entry: &Entry) -> Result<(), Failure> {
    if repository.id == NO_REPOSITORY {
        return Ok(());
    }
    let mut entry = entry.clone();
    entry.finding.fix.take_if(|fix| *fix == Fix::Reverted);
    for path in paths(&entry) {
        table.put(&key(repository, path, &entry.finding.reported), &entry, Retention::Record).await?;
    }
    Ok(())
}

async fn forget_blocker(table: &Table, repository: &Repository, reported: &Reported) -> Result<(), Failure> {
    let first = key(repository, &reported.path, reported);
    let Some(entry) = table.get::<Entry>(&first).await? else { return Ok(()) };
    for path in paths(&entry).into_iter().filter(|path| **path != reported.path) {
        table.store.delete(&key(repository, path, reported)).await?;
    }
    table.store.delete(&first).await
}

/// For a pull request that was merged. A quote that stayed beside its fix is now sound code of the base branch,
/// and must not block whoever touches it next.
pub async fn forget_merged_fixes(table: &Table, target: &Target) -> Result<(), Failure> {
    for Entry { finding, .. } in Ledger::read(table, target).await?.0.entries {
        let is_still_there = matches!(finding.evidence, Evidence::Holds(place) if place.commentable);
        if is_still_there && matches!(finding.fix, Some(Fix::Confirmed { .. })) {
            forget_blocker(table, &target.repository, &finding.reported).await?;
        }
    }
    Ok(())
}

/// The indexed blockers that may be about the files of this change.
pub async fn indexed_blockers(table: &Table, repository: &Repository, change: &Change) -> Result<Vec<Entry>, Failure> {
    list_by_path(table, &partition(repository), change.files.iter().flat_map(|file| file.names()).collect()).await
}

/// The records of an index that are filed under these paths, and perhaps others.
pub(crate) async fn list_by_path<T: DeserializeOwned>(
    table: &Table,
    partition: &str,
    paths: BTreeSet<&str>,
) -> Result<Vec<T>, Failure> {
    let prefixes = match paths.len() {
        0..=QUERIES => paths.into_iter().map(prefix).collect(),
        _ => vec![String::new()],
    };
    let indexed = try_join_all(prefixes.iter().map(|prefix| table.list::<T>(partition, prefix))).await?;
    Ok(indexed.into_iter().flatten().collect())
}
