//! Closes a round: enters its findings in the ledger, and carries over every earlier one that could block.
//! Closing the same round twice changes nothing.

use std::collections::{BTreeMap, BTreeSet};

use gavel_pipeline::PayloadRef;
use gavel_records::{CheckedFinding, Entry, Ledger, Opinion, Round, Run};
use gavel_verdict::{Evidence, Finding, FindingId, Reply, Status, Vote, status, undecided_vote};

use crate::replacement::replacement;
use crate::{FindingTracker, IndexedLedger, Replies, place};

/// How many of the lines that a blocker has become are kept, besides its first.
const TRAILS: usize = 8;

/// What one reviewer said of one shard, in this run or an earlier one.
pub struct Answer {
    pub ballot: String,
    pub reviewer: String,
    pub opinion: Opinion,
    /// It was given on this very change.
    pub is_exact: bool,
    /// It is an earlier answer that is only here for its findings.
    pub is_kept: bool,
    /// The paths that it covers.
    pub paths: BTreeSet<String>,
}

pub struct Closed {
    pub number: u32,
    pub findings: Vec<Finding>,
    pub same_heads: Vec<String>,
}

/// What the caller must store.
pub struct Update {
    pub ledger: Ledger,
    /// For the repository's index.
    pub blockers: Vec<Entry>,
}

/// `now` refers to the stored fingerprint of the tracker's change.
pub fn close_round(
    mut entries: IndexedLedger,
    tracker: &FindingTracker,
    now: PayloadRef,
    answers: &[Answer],
    run: &Run,
) -> (Closed, Update) {
    let before = entries.ledger.entries.clone();
    let mut listed: BTreeMap<usize, Vec<&str>> = BTreeMap::new();
    for answer in answers {
        for checked in &answer.opinion.findings {
            let new = new_entry(&entries.ledger, tracker, now, answer, checked);
            if !answer.is_kept && !matches!(answer.opinion.reply, Reply::Invalid(_)) {
                listed.entry(enter(&mut entries, tracker, new, answer)).or_default().push(&answer.ballot);
            } else if unfixed_status(run, &new.finding, &tracker.names(&checked.reported.path)).stands() {
                enter(&mut entries, tracker, new, answer);
            }
        }
    }
    let is_valid = |one: &&Answer| !one.is_kept && undecided_vote(&one.opinion.reply, &run.policy) == Vote::Go;
    let (valid, mut replies) = (answers.iter().filter(is_valid), Replies::default());
    answers.iter().filter(|one| one.is_exact).for_each(|one| replies.hold_open(&one.opinion.open));
    valid
        .clone()
        .filter(|one| one.is_exact)
        .for_each(|one| replies.add(&one.opinion.asked, &one.opinion.fixes, &one.paths));
    let (mut findings, mut blockers) = (Vec::new(), Vec::new());
    for (index, entry) in entries.ledger.entries.iter_mut().enumerate() {
        bring_up_to_date(entry, tracker, now, &replies);
        let unfixed = unfixed_status(run, &entry.finding, &tracker.names(&entry.finding.reported.path));
        // An open one is indexed in every round, since the threshold may have become stricter. So is a waived one:
        // until its pull request merges, the waiver must clear no other.
        let is_news = entry.finding.fix.is_none() || before.get(index) != Some(entry);
        if unfixed == Status::Blocking && is_news {
            blockers.push(entry.clone());
        }
        let under =
            |ballot: Option<&&str>| Finding { ballot: ballot.map(ToString::to_string), ..entry.finding.clone() };
        match listed.get(&index) {
            Some(ballots) => findings.extend(ballots.iter().map(Some).map(under)),
            None if unfixed.stands() => findings.push(under(None)),
            None => {}
        }
    }

    entries.ledger.last = Some(now);
    entries.ledger.read.clear();
    for answer in valid {
        entries.ledger.read.entry(answer.reviewer.clone()).or_default().extend(answer.paths.iter().cloned());
    }
    let digest = tracker.digest().to_owned();
    let number = entries.count_round(run, &digest);
    let same =
        entries.ledger.rounds.iter().filter(|round| round.digest == digest && round.base_branch == run.base_branch);
    let closed = Closed { number, findings, same_heads: same.map(Round::range).collect() };
    (closed, Update { ledger: entries.ledger, blockers })
}

/// Enters the new blockers of a run that did not finish, so that a push during a review can't lose them.
/// It is no round, and changes an earlier finding only to reopen it. Returns `None` if there is nothing new.
pub fn keep_blockers(
    mut entries: IndexedLedger,
    tracker: &FindingTracker,
    now: PayloadRef,
    answers: &[Answer],
    run: &Run,
) -> Option<Update> {
    let (mut has_news, mut blockers) = (false, Vec::new());
    for answer in answers {
        for checked in &answer.opinion.findings {
            let mut new = new_entry(&entries.ledger, tracker, now, answer, checked);
            let weigh = |finding: &Finding| unfixed_status(run, finding, &tracker.names(&finding.reported.path));
            let status = weigh(&new.finding);
            let covers = |old: &Finding| {
                let is_found_again = old.fix.is_some() && answer.is_exact && old.ballot != new.finding.ballot;
                let is_as_grave = old.reported.gravity() >= checked.reported.gravity();
                is_as_grave && !is_found_again && [status, Status::Blocking].contains(&weigh(old))
            };
            let is_known =
                entries.twins(&checked.reported).iter().any(|old| covers(&entries.ledger.entries[*old].finding));
            // An unverified finding would have held its own run, so it is kept too.
            if status.stands() && !is_known {
                new.finding.code = tracker.code(&new.finding);
                if status == Status::Blocking {
                    blockers.push(new.clone());
                }
                enter(&mut entries, tracker, new, answer);
                has_news = true;
            }
        }
    }
    has_news.then_some(Update { ledger: entries.ledger, blockers })
}

/// When the change was not read, earlier blockers stand as they were, so no override can get past them.
pub fn close_unread(run: &Run, ledger: Ledger) -> Closed {
    let findings = ledger.entries.into_iter().map(|entry| Finding { ballot: None, replacement: None, ..entry.finding });
    Closed {
        number: ledger.rounds.last().map_or(1, |round| round.number),
        findings: findings.filter(|finding| could_block(run, finding)).collect(),
        same_heads: vec![run.head.to_string()],
    }
}

/// Judged without the change, and so by one name of its file.
pub fn could_block(run: &Run, finding: &Finding) -> bool {
    unfixed_status(run, finding, std::slice::from_ref(&finding.reported.path)).stands()
}

fn unfixed_status(run: &Run, finding: &Finding, names: &[String]) -> Status {
    status(&Finding { fix: None, ..finding.clone() }, names, &run.base_branch, &run.policy)
}

fn new_entry(
    ledger: &Ledger,
    tracker: &FindingTracker,
    now: PayloadRef,
    answer: &Answer,
    checked: &CheckedFinding,
) -> Entry {
    let CheckedFinding { reported, evidence } = checked;
    let finding = Finding::new(FindingId(0), &answer.reviewer, &answer.ballot, reported.clone(), evidence.clone());
    let mut entry = tracker.entry(finding, now);
    let was_read = ledger.read.get(&answer.reviewer).is_some_and(|paths| paths.contains(&reported.path));
    let since = ledger.last.as_ref().zip(entry.anchor.as_ref()).filter(|_| was_read);
    entry.finding.late = since.is_some_and(|(last, at)| tracker.unchanged_since(last, &reported.path, &at.lines));
    entry
}

fn enter(entries: &mut IndexedLedger, tracker: &FindingTracker, new: Entry, answer: &Answer) -> usize {
    let index = entries.admit(new.clone(), &tracker.files);
    let entry = &mut entries.ledger.entries[index];
    // Another answer has found it in this very change, so whatever was edited before now did not fix it.
    if answer.is_exact && entry.finding.ballot != new.finding.ballot {
        (entry.origin, entry.anchor, entry.fixed_in) = (new.origin, new.anchor, None);
        (entry.finding.ballot, entry.finding.fix) = (new.finding.ballot, None);
        entry.finding.late &= new.finding.late;
        if let (Evidence::Holds(old), Evidence::Holds(new)) = (&mut entry.finding.evidence, new.finding.evidence) {
            old.on_changed_line |= new.on_changed_line;
        }
    }
    index
}

fn bring_up_to_date(entry: &mut Entry, tracker: &FindingTracker, now: PayloadRef, replies: &Replies) {
    let state = tracker.state(entry, replies);
    if state.is_newly_confirmed {
        entry.fixed_in = Some(now);
    }
    if state.fix.is_none() {
        let version = state.was_asked.then(|| tracker.version(entry, &state.path));
        entry.left_open_on.extend(version);
        entry.trails.extend(state.trail.filter(|trail| !entry.trails.contains(trail)));
        if entry.trails.len() > TRAILS + 1 {
            entry.trails.remove(1);
        }
    }
    let finding = &mut entry.finding;
    (finding.fix, finding.code) = (state.fix, tracker.code(finding));
    let found = tracker.files.locate(&finding.reported).filter(|(here, _)| here.file.path == finding.reported.path);
    finding.replacement = found.as_ref().and_then(|(here, found)| replacement(&finding.reported, here, found));
    if let Evidence::Holds(old) = &mut finding.evidence {
        // Its scope was settled when it was raised. Only where to show it changes.
        old.commentable = false;
        if let Some((_, found)) = found {
            finding.reported.line = Some(found.line);
            *old = gavel_verdict::Place {
                on_changed_line: old.on_changed_line,
                looked_up: old.looked_up,
                ..place(&found)
            };
        }
    }
}
