//! A repository's blockers by path and quote, so that the same code carries its blocker into a new pull request.

use futures::future::try_join_all;
use gavel_change::{Change, Side, squash};
use gavel_pipeline::{Failure, Key, Repository, Retention, Table, digest};
use gavel_verdict::{Evidence, Fix, Reported};

use crate::{Entry, Files, finding_key, scope};

/// With more files than this, one query for the whole index is cheaper than one for each.
const QUERIES: usize = 40;
/// A shorter quote could turn up anywhere, so its whole lines must match.
const TELLING_QUOTE: usize = 12;
const TELLING_LINES: usize = 5;

fn partition(repository: &Repository) -> String {
    format!("blockers#{}", scope(repository))
}

fn prefix(path: &str) -> String {
    format!("{}#", &digest(&path)[..16])
}

fn key(repository: &Repository, reported: &Reported) -> Key {
    Key::new(partition(repository), prefix(&reported.path) + &finding_key(reported))
}

pub async fn index_blocker(table: &Table, repository: &Repository, entry: &Entry) -> Result<(), Failure> {
    if !matches!(entry.finding.evidence, Evidence::Holds(place) if place.on_changed_line) {
        return Ok(());
    }
    let mut entry = entry.clone();
    entry.finding.fix.take_if(|fix| *fix == Fix::Reverted);
    table.put(&key(repository, &entry.finding.reported), &entry, Retention::Record).await
}

pub async fn forget_blocker(table: &Table, repository: &Repository, reported: &Reported) -> Result<(), Failure> {
    table.store.delete(&key(repository, reported)).await
}

/// The indexed blockers whose code this change adds or removes again.
pub async fn carried_blockers(table: &Table, repository: &Repository, change: &Change) -> Result<Vec<Entry>, Failure> {
    let partition = partition(repository);
    let prefixes: std::collections::BTreeSet<String> = match change.files.len() {
        0..=QUERIES => change.files.iter().flat_map(|file| file.names()).map(prefix).collect(),
        _ => [String::new()].into(),
    };
    let indexed = try_join_all(prefixes.iter().map(|prefix| table.list::<Entry>(&partition, prefix))).await?;
    let files = Files::new(&change.files);
    let is_here = |entry: &Entry| {
        let (Some(anchor), Some((_, found))) = (&entry.anchor, files.locate(&entry.finding.reported)) else {
            return false;
        };
        let lines = squash(&anchor.lines.concat());
        let telling = squash(&entry.finding.reported.quote).len() >= TELLING_QUOTE
            || (lines.len() >= TELLING_LINES && lines == squash(&found.lines.concat()));
        telling && found.on_changed_line && (found.side == Side::Old) == anchor.removed
    };
    Ok(indexed.into_iter().flatten().filter(is_here).collect())
}
