//! The records of format 1, as far as they are still needed, and how its findings become entries.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use gavel_ids::{Digest, digest};
use gavel_ledger::{CheckedFinding, Entry, Round, Waiver};
use gavel_pipeline::{Failure, Key, PayloadRef, Table};
use gavel_records::{Dispute, DisputeState, Run, Subject, Target, scope};
use gavel_verdict::{Finding, Reported, Ruling};
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// With more paths than this, one query for a whole index is cheaper than one for each.
const MOST_QUERIES: usize = 40;

#[derive(Deserialize)]
pub struct OldLedger {
    pub entries: Vec<OldEntry>,
    pub rounds: Vec<Round>,
    pub read: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Deserialize)]
pub struct OldEntry {
    pub finding: Finding,
}

#[derive(Deserialize)]
struct SharedWaiver {
    finding_key: String,
    waiver: Waiver,
}

#[derive(Deserialize)]
struct OldDispute {
    name: String,
    state: DisputeState,
    /// Absent once today's code has written the record again.
    covers: Option<OldClaims>,
}

#[derive(Deserialize)]
pub struct OldClaims {
    pub finding: String,
    pub code: Digest,
    pub descriptions: BTreeSet<Digest>,
}

impl OldLedger {
    pub async fn find(table: &Table, target: &Target) -> Result<Option<Self>, Failure> {
        match table.get::<PayloadRef>(&target.key("ledger")).await? {
            Some(stored) => table.load(&stored).await.map(Some),
            None => Ok(None),
        }
    }
}

/// Whether format 1 wrote the record that is under this key.
pub async fn is_old(table: &Table, key: &Key) -> Result<bool, Failure> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let item = table.store.get(key).await?.filter(|item| item.expires > table.now());
    Ok(item.is_some_and(|item| serde_json::from_slice(&item.data).is_ok_and(|it: Versioned| it.version == 1)))
}

/// Format 1 knew a finding by its path, quote and principle.
pub fn old_key(reported: &Reported) -> String {
    digest(&reported.duplicate_key())[..32].to_owned()
}

/// The key of each finding. It is the same in a ledger, in a run's facts and in the repository's index.
pub fn keys<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Digest> {
    // One line can be at fault in several places.
    let mut places: HashMap<Digest, Vec<Option<u32>>> = HashMap::new();
    let key = |Finding { reviewer, reported, .. }: &Finding| {
        let words = digest(&(reviewer, old_key(reported), &reported.description));
        let lines = places.entry(words.clone()).or_default();
        lines.extend(Some(reported.line).filter(|line| !lines.contains(line)));
        Digest::from(&digest(&(words, lines.iter().position(|line| *line == reported.line)))[..32])
    };
    findings.into_iter().map(key).collect()
}

/// The records of the repository's index of that name which are filed under these paths, and perhaps others.
pub async fn indexed<T: DeserializeOwned>(
    table: &Table,
    run: &Run,
    index: &str,
    paths: &[&str],
) -> Result<Vec<T>, Failure> {
    let partition = format!("{index}#{}", scope(&run.target.repository));
    if paths.len() > MOST_QUERIES {
        return table.list(&partition, "").await;
    }
    let mut found = Vec::new();
    for path in paths {
        found.extend(table.list(&partition, &format!("{}#", &digest(path)[..16])).await?);
    }
    Ok(found)
}

/// An entry with the finding's shared waivers and its disputes, and no sighting yet.
pub async fn entry(table: &Table, run: &Run, key: &Digest, finding: &Finding) -> Result<Entry, Failure> {
    let Finding { reviewer, reported, evidence, .. } = finding.clone();
    let (name, description) = (old_key(&reported), digest(&reported.description));
    let waivers: Vec<SharedWaiver> = indexed(table, run, "waivers", &[&reported.path]).await?;
    let disputes: Vec<OldDispute> = table.list(&Dispute::key(&run.target, "").partition, &format!("{name}#")).await?;
    // A lost appeal covered every description of its line, and a refutation only those that its judge saw.
    let is_about_it = |dispute: &OldDispute| match &dispute.state {
        DisputeState::Ruled(judgement, quoted) if judgement.ruling != Ruling::Refuted || quoted.is_none() => true,
        _ => dispute.covers.as_ref().is_none_or(|covers| covers.descriptions.contains(&description)),
    };
    let with_code = |OldDispute { name, .. }| Some((name.clone(), name.split('#').nth(1)?.into()));
    Ok(Entry {
        waivers: waivers.into_iter().filter(|shared| shared.finding_key == name).map(|shared| shared.waiver).collect(),
        disputes: disputes.into_iter().filter(is_about_it).filter_map(with_code).collect(),
        ..Entry::new(key.clone(), &reviewer, CheckedFinding { reported, evidence })
    })
}

/// A local run of format 1 has its branch only in the name of its ledger, such as `head main at 0123 only: src`.
pub fn branches(run: &Run) -> BTreeSet<String> {
    let Subject::Local(name) = &run.target.subject else { return run.branches() };
    let branch = match name.trim_start_matches("head ").split(' ').collect::<Vec<_>>()[..] {
        _ if run.format > 1 => return run.branches(),
        ["diff", _] | ["one", "commit", ..] | ["HEAD", ..] | [] => None,
        [branch, "at", base, ..] if branch == run.base_branch => Some(format!("{branch} at {base}")),
        [branch, ..] => Some(branch.to_owned()),
    };
    branch.into_iter().collect()
}
