//! Format 1 had another digest for the code that a waiver or a ruling is about. Only a change that has that code can
//! tell which of today's it stands for, so this is done as each run is planned. So is carrying an old blocker into
//! another pull request or branch that has the same code.

use gavel_change::{LineKind, squash};
use gavel_ids::{Digest, digest};
use gavel_ledger::{Entry, Site, State, View, Work};
use gavel_memory::Entries;
use gavel_pipeline::{Failure, Key, Retention, Table};
use gavel_records::{Pull, Run, scope};
use gavel_verdict::Finding;

use crate::format_1::{self, OldEntry, OldLedger, indexed};
use crate::ledger::{site, upgrade_ledger};

pub async fn upgrade_findings(table: &Table, run: &Run, view: &View<'_>, work: &Work) -> Result<(), Failure> {
    let entries = Entries { table, repository: &run.target.repository };
    let mut own_keys = Vec::new();
    if let Some(old) = OldLedger::find(table, &run.target).await? {
        upgrade_ledger(table, run).await?;
        let is_last_round = old.rounds.last().is_some_and(|round| round.digest == work.version.edits);
        let is_earlier_round = !is_last_round && old.rounds.iter().any(|round| round.digest == work.version.edits);
        own_keys = format_1::keys(old.entries.iter().map(|entry| &entry.finding));
        for (key, OldEntry { finding }) in own_keys.iter().zip(&old.entries) {
            let site = site(view, finding);
            let then = if is_last_round { finding.code.clone() } else { old_code(view, finding, work) };
            let update = |entry: &mut Entry| {
                translate(entry, &then, &site.code);
                // Its change had expired when the ledger was converted.
                if site.anchor.is_some() && finding.fix.is_none() && entry.unfixed().all(|it| it.site.anchor.is_none())
                {
                    entry.sightings.iter_mut().for_each(|sighting| sighting.site = site.clone());
                }
                // The line that its fix took away is back, in a version that format 1 reviewed.
                let was_taken_away = entry.sightings.iter().all(|it| it.site.anchor.is_none());
                if is_earlier_round && was_taken_away && site.anchor.is_some() {
                    entry.note(work, State::Open, &site);
                }
            };
            entries.edit(key, update).await?;
            let translate_own = |pull: &mut Pull| {
                let waivers =
                    pull.waivers.iter_mut().filter(|waiver| waiver.finding == finding.id && waiver.code == then);
                waivers.for_each(|waiver| waiver.code.clone_from(&site.code));
            };
            Pull::update(table, &run.target, translate_own).await?;
        }
    }
    if !has_index(table, run).await? {
        return Ok(());
    }
    let paths: Vec<_> = view.files.all.iter().flat_map(|indexed| indexed.file.names()).collect();
    for OldEntry { finding } in indexed(table, run, "blockers", &paths).await? {
        let (key, site) = (format_1::keys([&finding]).remove(0), site(view, &finding));
        let is_same_code = old_code(view, &finding, work) == finding.code;
        if own_keys.contains(&key) || !(is_same_code || (site.anchor.is_some() && finding.fix.is_none())) {
            continue;
        }
        let new = format_1::entry(table, run, &key, &finding).await?;
        let carry = |entry: Option<Entry>| {
            let mut entry = entry.unwrap_or_else(|| new.clone());
            let is_new = entry.sightings.is_empty();
            if is_same_code {
                translate(&mut entry, &finding.code, &site.code);
                // With no version to compare a `fixed` with, it is open on the first one that has its code.
                let is_open = finding.fix.is_none() && entry.sightings.iter().all(|it| it.state == State::Carried);
                entry.note(work, if is_open { State::Open } else { State::Carried }, &site);
            } else if is_new {
                // It is tied to its line alone, so this change only resembles it.
                entry.note(&Work::default(), State::Carried, &Site { hunks: Vec::new(), ..site.clone() });
            }
            Some(entry)
        };
        entries.update(&key, carry).await?;
    }
    Ok(())
}

/// Whether format 1 indexed any blocker of the repository. That is found out once.
async fn has_index(table: &Table, run: &Run) -> Result<bool, Failure> {
    let scope = scope(&run.target.repository);
    let key = Key::new(format!("memory#{scope}"), "format 1");
    if let Some(has_index) = table.get(&key).await? {
        return Ok(has_index);
    }
    let has_index = !table.store.list(&format!("blockers#{scope}"), "").await?.is_empty();
    table.put(&key, &has_index, Retention::Source).await.map(|()| has_index)
}

fn translate(entry: &mut Entry, then: &Digest, now: &Digest) {
    let codes = entry.waivers.iter_mut().map(|waiver| &mut waiver.code);
    let codes = codes.chain(entry.disputes.iter_mut().map(|(_, code)| code));
    codes.filter(|code| *code == then).for_each(|code| code.clone_from(now));
}

/// The rows around the quote and how often the change adds its lines, else its file, else the change.
fn old_code(view: &View, finding: &Finding, work: &Work) -> Digest {
    let found = view.files.locate(&finding.reported).filter(|(_, found)| found.commentable);
    let Some((file, found)) = found else {
        let file = view.files.named(&finding.reported.path).next().filter(|_| !finding.evidence.is_looked_up());
        return file.map_or_else(|| work.version.edits.clone(), |indexed| indexed.file.digest());
    };
    let rows = file.rows();
    let near = rows.near(found.side, found.line, 2 + found.lines.len() as u32).into_iter().map(|at| rows.all[at].line);
    let net = |text: &String| -> i64 {
        let copies = rows.all.iter().filter(|row| !text.trim().is_empty() && squash(&row.line.text) == squash(text));
        copies
            .map(|row| i64::from(row.line.kind == LineKind::Added) - i64::from(row.line.kind == LineKind::Removed))
            .sum()
    };
    digest(&(Vec::from_iter(near.map(|line| (line.kind, line.text.as_str()))), found.lines.iter().map(net).min()))
}
