//! Whether a change may go without the policy's `approvals`. Only the policy puts a change on the fast track, and
//! anything that is not known keeps it off.

use std::collections::BTreeSet;

use super::people::{needs_plan, needs_pull};
use crate::{
    Facts, FastTrack, FastTrackEntry, FileStatus, Part, People, Policy, Severity, Status, Vote, count, listed,
};

/// What the rest of the decision has established.
pub(super) struct Reviewed<'a> {
    pub statuses: &'a [Status],
    pub votes: &'a [Vote],
    pub files: &'a [FileStatus],
    /// Nothing but people's approvals is in its way.
    pub has_passed: bool,
    pub is_overridden: bool,
}

pub(super) fn fast_track(facts: &Facts, policy: &Policy, reviewed: &Reviewed) -> Option<FastTrack> {
    let misfits: Vec<_> = policy.fast_track.iter().map(|entry| misfit(entry, facts)).collect();
    let (fitting, misfits) = (misfits.iter().position(Option::is_none), Vec::from_iter(misfits.into_iter().flatten()));
    let mut reasons = match fitting {
        _ if policy.approvals == 0 => return None,
        Some(_) => Vec::new(),
        None if misfits.is_empty() => vec!["the policy has no `fast_track`".into()],
        None => vec![format!("it fits no entry of `fast_track` ({})", misfits.join("; "))],
    };
    reasons.extend(asks_for_a_person(facts, policy));
    reasons.extend(flaws(facts, reviewed));
    Some(match fitting.filter(|_| reasons.is_empty()) {
        Some(index) => FastTrack {
            eligible: true,
            reasons: vec![format!("it is clean, and fits entry {} of `fast_track`", index + 1)],
        },
        None => FastTrack { eligible: false, reasons },
    })
}

fn misfit(entry: &FastTrackEntry, facts: &Facts) -> Option<String> {
    let by_author = entry.authors.as_ref().and_then(|authors| match facts.people.as_ref().and_then(sole_author) {
        Some(author) if authors.iter().any(|login| login.trim_start_matches('@').eq_ignore_ascii_case(author)) => None,
        Some(author) => Some(format!("`{author}` is not among the authors")),
        None => Some("it is not known to be its author's work alone".into()),
    });
    let by_path = entry.paths.as_ref().and_then(|paths| {
        let names = facts.parts.iter().flat_map(|part| &part.names);
        names.filter(|name| !paths.matches(name)).min().map(|name| format!("{name} is outside the paths"))
    });
    let by_size = entry.max_lines.and_then(|most| match facts.changed_lines {
        Some(lines) => (lines > most).then(|| format!("it changes {}, and the limit is {most}", count(lines, "line"))),
        None => Some("its size is not on record".into()),
    });
    by_author.or(by_path).or(by_size)
}

/// A branch may hold other people's commits from before it was opened, so those are asked too.
fn sole_author(People { sole_pusher, authorship, .. }: &People) -> Option<&String> {
    let has_others = authorship.is_incomplete || !authorship.edits.0.is_empty();
    let is_alone = |login: &&String| !has_others && authorship.authors.iter().all(|it| it.eq_ignore_ascii_case(login));
    sole_pusher.as_ref().filter(is_alone)
}

fn asks_for_a_person(facts: &Facts, policy: &Policy) -> impl Iterator<Item = String> {
    let branch = &facts.base_branch;
    let by_rule = |part: &Part| {
        needs_plan(part, policy, branch)
            || needs_pull(part, policy, branch)
            || policy.approvals_by_rule(&part.names, branch) > 0
    };
    let (guarded, others): (Vec<_>, Vec<_>) = facts.parts.iter().partition(|part| part.guarded);
    let guarded = about("it changes the gate's own files:", guarded.into_iter().map(name));
    let ruled = about("a rule asks for a person on", others.into_iter().filter(|part| by_rule(part)).map(name));
    guarded.into_iter().chain(ruled)
}

fn flaws(facts: &Facts, reviewed: &Reviewed) -> impl Iterator<Item = String> {
    let findings = |keep: &dyn Fn(Status, Option<Severity>) -> bool| {
        let all = facts.findings.iter().zip(reviewed.statuses);
        Vec::from_iter(
            all.filter(|(one, status)| keep(**status, one.reported.severity)).map(|(one, _)| one.id.to_string()),
        )
    };
    let is_set_aside = |status, _| matches!(status, Status::Waived | Status::Withdrawn);
    let is_left =
        |status, severity| matches!(status, Status::Suggestion | Status::OutOfScope) && severity != Some(Severity::Low);
    let unread = facts.parts.iter().zip(reviewed.files).filter(|(_, status)| **status != FileStatus::Reviewed);
    // A quorum may allow for a lost vote, but the fast track does not.
    let silent =
        facts.ballots.iter().zip(reviewed.votes).filter(|(_, vote)| matches!(vote, Vote::Discarded | Vote::Abstain));
    let objectors = facts.people.iter().flat_map(|people| people.objectors.keys());
    let when = |is_so: bool, reason: &str| is_so.then(|| reason.to_owned());
    [
        when(facts.people.as_ref().is_some_and(|people| people.is_stacked), "it is part of a stack"),
        when(facts.intent_has_objected, "the `intent` reviewer has had a finding on it"),
        // Its author may be able to dismiss such a review, so the request counts even once it has ended.
        about("a review has requested changes or was dismissed, by", objectors.map(|login| format!("`{login}`"))),
        when(reviewed.is_overridden, "a hold on it was overridden"),
        about("a finding was waived or withdrawn:", findings(&is_set_aside)),
        about("a finding of medium or above is left:", findings(&is_left))
            .or(when(facts.had_serious_suggestion, "an earlier round left a finding of medium or above")),
        about("there is no vote from", silent.map(|(ballot, _)| ballot.reviewer.clone())),
        about("no reviewer read", unread.map(|(part, _)| name(part))),
        when(!reviewed.has_passed, "it has not passed review"),
        when(reviewed.has_passed && facts.parts.is_empty(), "it changes nothing"),
    ]
    .into_iter()
    .flatten()
}

fn name(part: &Part) -> String {
    part.names.first().map_or("the change", String::as_str).into()
}

/// `None` if there are no items.
fn about(start: &str, items: impl IntoIterator<Item = String>) -> Option<String> {
    let items = BTreeSet::from_iter(items);
    (!items.is_empty()).then(|| format!("{start} {}", listed(items)))
}
