//! Turns the ledger of a pull request or a branch into entries of its repository. Each finding keeps its id, and is
//! open or fixed on the last version that was reviewed.

use gavel_change::Change;
use gavel_ledger::{Entry, FixedBy, Ledger, Numbered, Round, Site, State, Version, VersionId, View, Work};
use gavel_memory::Entries;
use gavel_pipeline::{Failure, PayloadRef, Table};
use gavel_records::{Plan, Planned, Pull, Run, StoredLedger, Target};
use gavel_verdict::{Finding, Fix};

use crate::format_1::{self, OldLedger};

/// A version that format 1 reviewed. Its change may have expired.
pub(crate) struct Reviewed {
    pub work: Work,
    pub change: Option<(PayloadRef, Change)>,
}

impl Reviewed {
    pub async fn in_run(table: &Table, run: &Run) -> Result<Option<Self>, Failure> {
        let plan: Option<Plan> = table.load_if_whole(Planned::find(table, &run.id).await?.map(|it| it.plan)).await?;
        let Some(stored) = plan.and_then(|plan| plan.change) else { return Ok(None) };
        let Some(change) = table.load_if_kept::<Change>(&stored).await? else { return Ok(None) };
        let version = VersionId { edits: change.digest(), base: run.base.clone() };
        Ok(Some(Self { work: work(run, version, &run.head), change: Some((stored, change)) }))
    }

    /// Records the findings as this version has them, in entries that may be on record already.
    pub async fn enter(&self, table: &Table, run: &Run, findings: &[&Finding]) -> Result<(), Failure> {
        let entries = Entries { table, repository: &run.target.repository };
        let change = self.change.as_ref().map(|(_, change)| change);
        let (view, version) =
            (change.map(|change| View::of(&change.files)), change.map(|change| Version::of(&change.files)));
        if let Some(version) = version.as_ref().filter(|_| !findings.is_empty()) {
            entries.keep_version(&self.work.version, version).await?;
        }
        for (key, finding) in format_1::keys(findings.iter().copied()).iter().zip(findings) {
            let new = format_1::entry(table, run, key, finding).await?;
            let site = Site {
                code: finding.code.clone(),
                ..view.as_ref().map(|view| site(view, finding)).unwrap_or_default()
            };
            let add = |entry: Option<Entry>| {
                let mut entry = entry.unwrap_or_else(|| new.clone());
                // Format 1 had an entry for each severity, and for a quote before and after its repair.
                entry.repeat(&gavel_ledger::CheckedFinding {
                    reported: finding.reported.clone(),
                    evidence: finding.evidence.clone(),
                });
                match &finding.fix {
                    None => entry.note(&self.work, State::Open, &site),
                    Some(fix) => {
                        // The version that raised it is no longer known.
                        let raised = VersionId { edits: Default::default(), ..self.work.version.clone() };
                        entry.note(&Work { version: raised, ..self.work.clone() }, State::Open, &Site::default());
                        entry.note(&self.work, State::Fixed(fixed_by(fix, finding, version.as_ref())), &site);
                    }
                }
                Some(entry)
            };
            entries.update(key, add).await?;
        }
        Ok(())
    }
}

fn work(run: &Run, version: VersionId, head: &gavel_ids::CommitSha) -> Work {
    let head = Some(head.clone()).filter(|head| !version.base.is_empty() && *head != version.base);
    Work { version, branches: format_1::branches(run), head, ..Work::default() }
}

/// Format 1 did not tie a finding on a caller to an edit, so that is tied to the change's hunks.
pub(crate) fn site(view: &View, Finding { reported, evidence, .. }: &Finding) -> Site {
    let found = view.site_of(&reported.path, &reported.quote, reported.line).filter(|_| !evidence.is_looked_up());
    found.unwrap_or_else(|| view.site_in(&reported.path))
}

fn fixed_by(fix: &Fix, finding: &Finding, version: Option<&Version>) -> FixedBy {
    let path = if let Fix::Confirmed { path } = fix { path } else { &finding.reported.path };
    let files = |version: &Version| [path, &finding.reported.path].map(|it| (it.clone(), version.edits(it).cloned()));
    FixedBy {
        path: path.clone(),
        files: version.into_iter().flat_map(files).collect(),
        is_in_base: false,
        hunks: Vec::new(),
    }
}

/// Must come before the target's ledger is first read or written.
pub async fn upgrade_ledger(table: &Table, run: &Run) -> Result<(), Failure> {
    let Some(old) = OldLedger::find(table, &run.target).await? else { return Ok(()) };
    let (stored, seen) = StoredLedger::read(table, &run.target).await?;
    if stored != StoredLedger::default() {
        return Ok(());
    }
    let (pull, mut candidates) = (Pull::load(table, &run.target).await?, Vec::new());
    for id in pull.run.iter().chain(&pull.previous) {
        if let Some(earlier) = Run::find(table, id).await? {
            candidates.extend(Reviewed::in_run(table, &earlier).await?.map(|reviewed| (id.clone(), reviewed)));
        }
    }
    // With no round, every finding is from a run that did not finish.
    let is_last = |it: &Reviewed| old.rounds.last().is_none_or(|round| round.digest == it.work.version.edits);
    let (last, reviewed) = match candidates.into_iter().find(|(_, reviewed)| is_last(reviewed)) {
        Some((id, reviewed)) => (reviewed.change.as_ref().map(|(change, _)| (id, *change)), reviewed),
        None => {
            let (edits, base, head) = old
                .rounds
                .last()
                .map(|it| (it.digest.clone(), it.merge_base.clone(), it.head.clone()))
                .unwrap_or_default();
            (None, Reviewed { work: work(run, VersionId { edits, base }, &head), change: None })
        }
    };
    let findings: Vec<_> = old.entries.iter().map(|entry| &entry.finding).collect();
    reviewed.enter(table, run, &findings).await?;
    let numbered = findings.iter().map(|finding| Numbered { id: finding.id, is_late: finding.late });
    let ids = format_1::keys(findings.iter().copied()).into_iter().zip(numbered).collect();
    let ledger = Ledger { ids, rounds: old.rounds, read: old.read, ..Ledger::default() };
    StoredLedger { ledger, last }.write(table, &run.target, seen).await
}

/// The target's rounds, for a reader that must not write.
pub async fn rounds(table: &Table, target: &Target) -> Result<Vec<Round>, Failure> {
    let rounds = StoredLedger::read(table, target).await?.0.ledger.rounds;
    if rounds.is_empty() {
        Ok(OldLedger::find(table, target).await?.map_or(rounds, |old| old.rounds))
    } else {
        Ok(rounds)
    }
}
