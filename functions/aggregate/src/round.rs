//! Closes a round: gathers the findings that the change has, and gives the new ones their ids. The ledger is written
//! before any verdict rests on it, and closing the same round twice changes nothing.

use std::collections::HashMap;

use gavel_change::Change;
use gavel_ledger::{Files, Ledger, Numbered, Recalled, Round, Standing, was_shown_before};
use gavel_memory::{answered_keys, enter_carried, recall_planned, recall_unread};
use gavel_pipeline::{Failure, Table};
use gavel_records::{Plan, Progress, Run, StoredLedger};
use gavel_verdict::{Finding, Severity, Verdict, Vote, is_text, undecided_vote};

use crate::join::ShardAnswer;

pub struct Closed {
    pub ledger: Ledger,
    pub findings: Vec<Finding>,
    pub same_heads: Vec<String>,
    /// The unmet claims that are no longer made.
    pub taken_back: Vec<String>,
    /// The change owns a blocker that was raised after the run was planned.
    pub is_outdated: bool,
}

pub async fn close(table: &Table, run: &Run, plan: &Plan, answers: &[ShardAnswer]) -> Result<Closed, Failure> {
    let (before, seen) = StoredLedger::read(table, &run.target).await?;
    let mut ledger = before.ledger.clone();
    let (Some(work), Some(change)) = (&plan.work, plan.change) else {
        let findings = recall_unread(table, run, &mut ledger).await?;
        if ledger != before.ledger {
            StoredLedger { ledger: ledger.clone(), ..before }.write(table, &run.target, seen).await?;
        }
        let same_heads = vec![run.head.to_string()];
        return Ok(Closed { ledger, findings, same_heads, taken_back: Vec::new(), is_outdated: false });
    };
    let answered = answered_keys(answers.iter().map(|answer| &answer.opinion));
    let mut recalled = recall_planned(table, run, plan, &ledger, &answered).await?;
    enter_carried(table, run, plan, &recalled).await?;
    ledger.intent_has_objected |=
        recalled.iter().any(|one| one.entry.is_of_intent && one.standing != Standing::Resembles);
    let is_taken_back =
        |one: &&Recalled| is_text(&one.finding.reported.path) && one.finding.fix.is_some() && one.site.anchor.is_none();
    let taken_back = recalled.iter().filter(is_taken_back).map(|one| one.finding.reported.quote.clone()).collect();
    recalled.retain(|one| one.is_reported || (one.could_block && plan.owned.contains(&one.entry.key)));
    let is_serious = |one: &Recalled| one.finding.reported.severity != Some(Severity::Low) && one.finding.fix.is_none();
    ledger.had_serious_suggestion |= recalled.iter().any(|one| !one.could_block && is_serious(one));
    let mut reporters: HashMap<_, Vec<&ShardAnswer>> = HashMap::new();
    for answer in answers {
        answer.opinion.reported.iter().for_each(|key| reporters.entry(key).or_default().push(answer));
    }
    let new = recalled.iter_mut().map(|one| &mut one.finding);
    let new = new.filter(|one| !ledger.ids.contains_key(&one.key) && reporters.contains_key(&one.key)).collect();
    mark_late(table, &before, plan, new).await?;

    let is_unasked = |one: &Recalled| one.standing == Standing::Owned && !plan.owned.contains(&one.entry.key);
    let (is_outdated, mut findings) = (recalled.iter().any(|one| one.could_block && is_unasked(one)), Vec::new());
    for Recalled { finding, .. } in recalled {
        ledger.ids.insert(finding.key.clone(), Numbered { id: finding.id, is_late: finding.late });
        let from = |answer: &&ShardAnswer| Finding {
            ballot: Some(answer.ballot.clone()),
            reviewer: answer.reviewer.clone(),
            ..finding.clone()
        };
        match reporters.get(&finding.key) {
            Some(answers) => findings.extend(answers.iter().map(from)),
            None => findings.push(finding),
        }
    }

    let paths = plan.paths_by_ballot();
    ledger.read.clear();
    for answer in answers.iter().filter(|answer| undecided_vote(&answer.opinion.reply, &run.policy) == Vote::Go) {
        let read = paths.get(answer.ballot.as_str()).into_iter().flatten();
        ledger.read.entry(answer.reviewer.clone()).or_default().extend(read.cloned());
    }
    let (head, base_branch, merge_base) = (run.head.clone(), run.base_branch.clone(), run.base.clone());
    let round = Round { number: 0, head, base_branch, merge_base, digest: work.version.edits.clone() };
    ledger.count_round(round, was_blocked(table, &before).await?);
    StoredLedger { ledger: ledger.clone(), last: Some((run.id.clone(), change)) }
        .write(table, &run.target, seen)
        .await?;
    Ok(Closed { same_heads: ledger.same_heads(), ledger, findings, taken_back, is_outdated })
}

/// A last round that was replaced before its verdict ends no row of blocked ones.
async fn was_blocked(table: &Table, ledger: &StoredLedger) -> Result<bool, Failure> {
    let Some((run, _)) = &ledger.last else { return Ok(true) };
    Ok(Progress::load(table, run).await?.decided.is_none_or(|decided| decided.verdict == Verdict::RequestChanges))
}

/// Marks each `low` finding whose reviewer was shown its lines in the last round.
async fn mark_late(
    table: &Table,
    before: &StoredLedger,
    plan: &Plan,
    mut new: Vec<&mut Finding>,
) -> Result<(), Failure> {
    let was_read =
        |one: &Finding| before.ledger.read.get(&one.reviewer).is_some_and(|it| it.contains(&one.reported.path));
    new.retain(|one| one.reported.severity == Some(Severity::Low) && was_read(one));
    let (Some((_, last)), Some(now), false) = (&before.last, &plan.change, new.is_empty()) else { return Ok(()) };
    let Some(last) = table.load_if_kept::<Change>(last).await? else { return Ok(()) };
    let now: Change = table.load(now).await?;
    let (last, now) = (Files::new(&last.files), Files::new(&now.files));
    new.into_iter().for_each(|finding| finding.late = was_shown_before(&finding.reported, &last, &now));
    Ok(())
}
