//! Whether enough reviewers passed each part of the change. Each reviewer counts once, at its worst vote.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::people::voucher;
use super::row::Row;
use super::votes::abstention;
use crate::{Ballot, Code, Deciders, Facts, FileStatus, Next, Part, Policy, Reading, Reason, Reply, Vote, count};

pub(super) struct Coverage {
    pub files: Vec<FileStatus>,
    pub rows: Vec<Row>,
    /// The most telling detail of the first row, if that is a lack of votes.
    pub cause: Option<String>,
}

type Voted<'a> = (&'a Ballot, Vote);

/// Why some parts lack the votes that they need.
#[derive(Default)]
struct Shortfall {
    details: BTreeSet<String>,
    /// The details that are answers which never came. They say what broke.
    failures: BTreeSet<String>,
    /// True if the shortfall would remain even if every failed answer came back as a `go` vote.
    survives_retry: bool,
    /// Something other than a standing finding is at fault.
    has_other_cause: bool,
}

impl Coverage {
    pub fn of(facts: &Facts, deciders: &Deciders, votes: &[Vote]) -> Self {
        let policy = deciders.policy;
        let mut by_id: HashMap<&str, Vec<Voted>> = HashMap::new();
        for (ballot, vote) in facts.ballots.iter().zip(votes) {
            by_id.entry(&ballot.id).or_default().push((ballot, *vote));
        }
        let (mut quorum, mut required) = (Shortfall::default(), Shortfall::default());
        let (mut files, mut unread) = (Vec::new(), Vec::new());
        for part in &facts.parts {
            let (status, why) = match &part.reading {
                Reading::Exempt(_) => (FileStatus::Exempt, ""),
                Reading::Unread(_) if voucher(part, facts, deciders).is_some() => (FileStatus::Vouched, ""),
                Reading::Unread(why) => (FileStatus::Unread, why.as_str()),
                Reading::Routed(ids) if ids.is_empty() => (FileStatus::Unread, "no reviewer is routed to it"),
                Reading::Routed(ids) if !ids.iter().all(|id| by_id.contains_key(id.as_str())) => {
                    (FileStatus::Unread, "an answer for it is not on record")
                }
                Reading::Routed(ids) => {
                    let mut panel: BTreeMap<&str, Vec<Voted>> = BTreeMap::new();
                    for voted in ids.iter().filter_map(|id| by_id.get(id.as_str())).flatten() {
                        panel.entry(&voted.0.reviewer).or_default().push(*voted);
                    }
                    tally(part, &panel, facts, policy, &mut quorum, &mut required);
                    let read = |(_, vote): &Voted| matches!(vote, Vote::Go | Vote::NoGo);
                    if panel.values().any(|ballots| ballots.iter().all(read)) {
                        (FileStatus::Reviewed, "")
                    } else {
                        (FileStatus::Unread, "no reviewer gave a usable answer")
                    }
                }
            };
            if status == FileStatus::Unread {
                unread.push(format!("{}: {why}", part.names.first().map_or("the change", String::as_str)));
            }
            files.push(status);
        }
        for id in facts.intent.iter().flat_map(|intent| &intent.ballots) {
            let ballots = by_id.get(id.as_str()).map_or(&[][..], Vec::as_slice);
            required.note(ballots, policy);
            required.survives_retry |= ballots.iter().any(|(_, vote)| matches!(vote, Vote::NoGo | Vote::Abstain));
        }

        let mut rows = Vec::new();
        let spent = facts.ballots.iter().any(|ballot| matches!(ballot.reply, Reply::Unaffordable(_)));
        let next = if spent || quorum.survives_retry || required.survives_retry { Next::Human } else { Next::Retry };
        let cause = quorum.cause().or_else(|| required.cause());
        rows.extend(quorum.row(next, Code::QuorumNotMet, "too few reviewers passed the change"));
        rows.extend(required.row(next, Code::RequiredReviewer, "a required reviewer did not pass the change"));
        if !unread.is_empty() {
            let named = facts.parts.iter().any(|part| !part.names.is_empty());
            let what = if named { count(unread.len(), "file") } else { "the change".into() };
            rows.push(Row::hold(
                Next::Human,
                Reason::new(Code::UnreadFile, format!("{what} went unread")).because(unread),
            ));
        }
        Self { files, rows, cause }
    }
}

fn tally(
    part: &Part,
    panel: &BTreeMap<&str, Vec<Voted>>,
    facts: &Facts,
    policy: &Policy,
    quorum: &mut Shortfall,
    required: &mut Shortfall,
) {
    let needed = policy.quorum_for(&part.names, &facts.base_branch, panel.len());
    let lacking: Vec<_> =
        panel.iter().filter(|(_, ballots)| ballots.iter().any(|(_, vote)| *vote != Vote::Go)).collect();
    let short = panel.len() - lacking.len() < needed;
    let may_pass_on_retry =
        |ballots: &[Voted]| ballots.iter().all(|(_, vote)| matches!(vote, Vote::Go | Vote::Discarded));
    quorum.survives_retry |= panel.values().filter(|ballots| may_pass_on_retry(ballots)).count() < needed;
    for (reviewer, ballots) in lacking {
        if short {
            quorum.note(ballots, policy);
        }
        if policy.requires(reviewer) {
            required.note(ballots, policy);
            required.survives_retry |= !may_pass_on_retry(ballots);
        }
    }
    // A part with no names was never routed, so a missing required reviewer has to be found from the policy.
    if part.names.is_empty() {
        let absent = |name: &&str| !panel.keys().any(|present| present.eq_ignore_ascii_case(name));
        for name in policy.required_everywhere(&facts.base_branch).filter(absent) {
            required.has_other_cause = true;
            required.details.insert(format!("the {name} reviewer did not answer"));
        }
    }
    if panel.len() < needed {
        quorum.has_other_cause = true;
        quorum
            .details
            .insert(format!("the quorum is {needed}, but a part has only {}", count(panel.len(), "reviewer")));
    }
}

fn why_no_vote(reply: &Reply, policy: &Policy) -> String {
    match reply {
        Reply::Cast(cast) => abstention(cast, policy).unwrap_or_default(),
        Reply::NoVerdict => "gave no verdict".into(),
        Reply::Invalid(why) => format!("gave an invalid answer: {why}"),
        Reply::Missing(why) => format!("did not answer: {why}"),
        Reply::Unaffordable(_) => "was not asked, because a budget is spent".into(),
    }
}

/// A call that only asks about earlier blockers reads no file, so no file's count of votes shows that it failed.
pub(super) fn failed_questions(facts: &Facts, policy: &Policy) -> Option<Reason> {
    let routed = facts.parts.iter().filter_map(|part| match &part.reading {
        Reading::Routed(ids) => Some(ids),
        _ => None,
    });
    let counted: HashSet<_> = routed.chain(facts.intent.as_ref().map(|intent| &intent.ballots)).flatten().collect();
    let has_failed = |ballot: &&Ballot| matches!(ballot.reply, Reply::Invalid(_) | Reply::Missing(_));
    let failed = facts.ballots.iter().filter(has_failed).filter(|ballot| !counted.contains(&ballot.id));
    let details: BTreeSet<_> = failed
        .map(|ballot| format!("the {} reviewer {}", ballot.reviewer, why_no_vote(&ballot.reply, policy)))
        .collect();
    let message = "no reviewer could say whether the earlier blockers are fixed";
    (!details.is_empty()).then(|| Reason::new(Code::Failure, message).because(details))
}

impl Shortfall {
    fn note(&mut self, ballots: &[Voted], policy: &Policy) {
        for (ballot, vote) in ballots.iter().filter(|(_, vote)| *vote != Vote::Go) {
            let is_objection = *vote == Vote::NoGo && matches!(ballot.reply, Reply::Cast(_));
            let what = if is_objection { "has an open finding".into() } else { why_no_vote(&ballot.reply, policy) };
            self.has_other_cause |= !is_objection;
            let detail = format!("the {} reviewer {what}", ballot.reviewer);
            if matches!(ballot.reply, Reply::Missing(_)) {
                self.failures.insert(detail.clone());
            }
            self.details.insert(detail);
        }
    }

    fn cause(&self) -> Option<String> {
        self.failures.first().or(self.details.first()).cloned()
    }

    fn row(self, next: Next, code: Code, message: &str) -> Option<Row> {
        let reason = Reason { implied: !self.has_other_cause, ..Reason::new(code, message).because(self.details) };
        (!reason.because.is_empty()).then(|| Row::hold(next, reason))
    }
}
