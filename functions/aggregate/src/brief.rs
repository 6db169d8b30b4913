//! Joins what the `intent` reviewer said of each shard into one brief.

use std::collections::BTreeSet;

use gavel_change::{Change, squash};
use gavel_ledger::Files;
use gavel_pipeline::{Failure, Table};
use gavel_records::Plan;
use gavel_redact::Secrets;
use gavel_verdict::{Brief, ClaimStatus, Intent, LookUp, MOST_SPOTS};

use crate::join::ShardAnswer;

const MOST_LOOKED_UP: usize = 20;

/// `None` if the reviewer was not asked.
pub async fn intent(
    table: &Table,
    plan: &Plan,
    answers: &[ShardAnswer],
    taken_back: Vec<String>,
) -> Result<Option<Intent>, Failure> {
    let Some(planned) = &plan.intent else { return Ok(None) };
    let mut own: Vec<_> = answers.iter().filter(|answer| answer.reviewer == planned.reviewer).collect();
    if own.is_empty() {
        return Ok(None);
    }
    own.sort_by_key(|answer| Some(&answer.ballot) != planned.lead.as_ref());
    let mut brief = join(own.iter().filter_map(|answer| answer.opinion.brief.as_ref()));
    if let Some(brief) = &mut brief {
        (brief.taken_back, brief.is_cut) = (taken_back, planned.is_cut);
        add_look_ups(brief, answers);
        // Line numbers are no part of a request, so a remembered answer's may be out of date.
        let may_have_moved = !plan.remembered.is_empty() && !brief.read_first.is_empty();
        if let Some(change) = plan.change.filter(|_| may_have_moved || !brief.searched_for.is_empty()) {
            let change: Change = table.load(&change).await?;
            move_spots(brief, &change);
            // A reviewer may well search for a password that it has seen.
            let secrets = Secrets::found_in(change.hunk_texts());
            brief.searched_for.iter_mut().for_each(|text| *text = secrets.hide(text).into_owned());
        }
    }
    Ok(Some(Intent { ballots: own.iter().map(|answer| answer.ballot.clone()).collect(), brief }))
}

/// The first has judged every claim. The others add those that their shards contradict, and take turns at the spots.
fn join<'a>(briefs: impl Iterator<Item = &'a Brief>) -> Option<Brief> {
    let briefs: Vec<_> = briefs.collect();
    let mut brief = (*briefs.first()?).clone();
    for claim in briefs[1..].iter().flat_map(|other| &other.claims).filter(|it| it.status == ClaimStatus::Unmet) {
        let quote = squash(&claim.quote);
        brief.claims.retain(|old| !squash(&old.quote).contains(&quote) && !quote.contains(&squash(&old.quote)));
        brief.claims.push(claim.clone());
    }
    brief.claims.sort_by_key(|claim| claim.status);
    let spots = (0..MOST_SPOTS).flat_map(|turn| briefs.iter().filter_map(move |one| one.read_first.get(turn)));
    brief.read_first = spots.take(MOST_SPOTS).cloned().collect();
    Some(brief)
}

fn add_look_ups(brief: &mut Brief, answers: &[ShardAnswer]) {
    let (mut paths, mut searches) = (BTreeSet::new(), BTreeSet::new());
    for look_up in answers.iter().flat_map(|answer| &answer.look_ups) {
        match look_up {
            LookUp::Read { path, .. } => paths.extend([path.clone()]),
            LookUp::Search { text, .. } => searches.extend([text.clone()]),
            LookUp::List { .. } => {}
        }
    }
    brief.looked_up = paths.into_iter().take(MOST_LOOKED_UP).collect();
    brief.searched_for = searches.into_iter().take(MOST_LOOKED_UP).collect();
}

fn move_spots(brief: &mut Brief, change: &Change) {
    let files = Files::new(&change.files);
    for spot in &mut brief.read_first {
        spot.line = files.named(&spot.path).find_map(|file| file.locate(&spot.quote, spot.line)).map(|at| at.line);
    }
}
