//! Closes a round: enters its findings in the ledger, and carries over every earlier one that could block.
//! The ledger is written before any verdict rests on it, and closing the same round twice changes nothing.

use std::collections::BTreeMap;

use gavel_change::Change;
use gavel_pipeline::{Failure, PayloadRef, Retention, Table};
use gavel_records::{
    Entry, FixClaim, Ledger, Run, Sighting, Survey, carried_blockers, finding_key, index_blocker, place,
};
use gavel_verdict::{Evidence, Finding, FindingId, Status, Vote, status, undecided_vote};

use crate::join::Answer;

pub struct Closed {
    pub number: u32,
    pub findings: Vec<Finding>,
    pub same_heads: Vec<String>,
}

pub async fn close(
    table: &Table,
    run: &Run,
    change: Option<&PayloadRef>,
    answers: &[Answer],
) -> Result<Closed, Failure> {
    let (mut ledger, seen) = Ledger::read(table, &run.target).await?;
    let Some(change) = change else { return Ok(unread(run, ledger)) };
    let change: Change = table.load(change).await?;
    let before = ledger.entries.clone();
    ledger.carry(carried_blockers(table, &run.target.repository, &change).await?);
    let survey = Survey::new(table, &change, ledger.fingerprints()).await?;
    let now = table.save(&survey.now, Retention::Record).await?;

    let mut listed: BTreeMap<usize, Vec<&str>> = BTreeMap::new();
    for answer in answers {
        for sighting in &answer.findings {
            listed.entry(enter(&mut ledger, &survey, now, answer, sighting)).or_default().push(&answer.ballot.id);
        }
    }
    let mut findings = Vec::new();
    for (index, entry) in ledger.entries.iter_mut().enumerate() {
        bring_up_to_date(entry, &survey, answers);
        let unfixed = unfixed_status(run, &entry.finding, &survey.names(&entry.finding.reported.path));
        let is_news =
            before.get(index).is_none_or(|old| (old.origin, &old.finding.fix) != (entry.origin, &entry.finding.fix));
        if unfixed == Status::Blocking && is_news {
            index_blocker(table, &run.target.repository, entry).await?;
        }
        let under =
            |ballot: Option<&&str>| Finding { ballot: ballot.map(ToString::to_string), ..entry.finding.clone() };
        match listed.get(&index) {
            Some(ballots) => findings.extend(ballots.iter().map(Some).map(under)),
            None if unfixed.stands() => findings.push(under(None)),
            None => {}
        }
    }

    ledger.last = Some(now);
    ledger.read.clear();
    for answer in answers.iter().filter(|answer| undecided_vote(&answer.ballot.reply, &run.policy) == Vote::Go) {
        ledger.read.entry(answer.ballot.reviewer.clone()).or_default().extend(answer.paths.iter().cloned());
    }
    let digest = change.digest();
    let number = ledger.count_round(&run.head, &run.base_branch, &digest);
    ledger.write(table, &run.target, seen).await?;
    let same = ledger.rounds.iter().filter(|round| round.digest == digest && round.base_branch == run.base_branch);
    Ok(Closed { number, findings, same_heads: same.map(|round| round.head.clone()).collect() })
}

/// When the change was not read, earlier blockers stand as they were, so no override can get past them.
fn unread(run: &Run, ledger: Ledger) -> Closed {
    let findings = ledger.entries.into_iter().map(|entry| Finding { ballot: None, ..entry.finding });
    let could_block =
        |finding: &Finding| unfixed_status(run, finding, std::slice::from_ref(&finding.reported.path)).stands();
    Closed {
        number: ledger.rounds.last().map_or(1, |round| round.number),
        findings: findings.filter(could_block).collect(),
        same_heads: vec![run.head.clone()],
    }
}

fn unfixed_status(run: &Run, finding: &Finding, names: &[String]) -> Status {
    status(&Finding { fix: None, ..finding.clone() }, names, &run.base_branch, &run.policy)
}

fn enter(ledger: &mut Ledger, survey: &Survey, now: PayloadRef, answer: &Answer, sighting: &Sighting) -> usize {
    let Sighting { reported, evidence } = sighting;
    let (ballot, anchor) = (&answer.ballot, survey.anchor(reported));
    let was_read = ledger.read.get(&ballot.reviewer).is_some_and(|paths| paths.contains(&reported.path));
    let unchanged = ledger.last.as_ref().zip(anchor.as_ref());
    let late = was_read && unchanged.is_some_and(|(last, at)| survey.unchanged_since(last, &reported.path, &at.lines));
    let finding = Finding::new(FindingId(0), &ballot.reviewer, &ballot.id, reported.clone(), evidence.clone());
    let new = Entry { finding: Finding { late, ..finding }, origin: now, anchor };
    let index = ledger.admit(new.clone());
    let entry = &mut ledger.entries[index];
    // Another answer has found it again, so whatever was changed before now did not fix it.
    if entry.finding.ballot != new.finding.ballot {
        (entry.origin, entry.anchor) = (now, new.anchor);
        (entry.finding.ballot, entry.finding.fix) = (new.finding.ballot, None);
        entry.finding.late &= late;
        if let (Evidence::Holds(old), Evidence::Holds(new)) = (&mut entry.finding.evidence, evidence) {
            old.on_changed_line |= new.on_changed_line;
        }
    }
    index
}

fn bring_up_to_date(entry: &mut Entry, survey: &Survey, answers: &[Answer]) {
    let key = finding_key(&entry.finding.reported);
    let claims: Vec<&FixClaim> =
        answers.iter().flat_map(|answer| &answer.fixes).filter(|fix| fix.finding == key).collect();
    let fix = survey.trace(entry, &claims).fix;
    let finding = &mut entry.finding;
    (finding.fix, finding.code) = (fix, survey.code(&finding.reported));
    let found = survey.files.locate(&finding.reported).filter(|(file, _)| file.path == finding.reported.path);
    if let Evidence::Holds(old) = &mut finding.evidence {
        // Its scope was settled when it was raised. Only where to show it changes.
        old.commentable = false;
        if let Some((_, found)) = found {
            finding.reported.line = Some(found.line);
            *old = gavel_verdict::Place { on_changed_line: old.on_changed_line, ..place(&found) };
        }
    }
}
