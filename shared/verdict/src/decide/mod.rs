//! The decision. The first row that fits gives the verdict, and the reasons list every row that does.

mod appeals;
mod approvals;
mod coverage;
mod fast_track;
mod findings;
mod people;
mod row;
mod votes;

pub(crate) use approvals::tallies;
pub use findings::status;
pub(crate) use people::{missing, voucher};
pub use votes::undecided_vote;

use self::row::Row;
use crate::{
    Act, Code, Deciders, Decision, Drafts, Facts, FileStatus, Next, Obstacle, Policy, Reason, Reply, Status, Verdict,
    count,
};

pub fn decide(facts: &Facts, policy: &Policy) -> Decision {
    let deciders = &Deciders::of(facts, policy);
    let statuses = findings::statuses(facts, deciders);
    let votes = votes::votes(facts, policy, &statuses);
    let coverage = coverage::Coverage::of(facts, deciders, &votes);

    let mut rows = findings::rows(facts, deciders, &statuses);
    rows.extend(no_verdict(facts));
    rows.extend(coverage.rows);
    rows.extend(obstacles(facts, policy));
    put_cause_first(&mut rows, coverage.cause);
    // Otherwise a dispute would bring a blocker under an override that was given for something else.
    let may_lift = !statuses.iter().any(|status| matches!(status, Status::Blocking | Status::Disputed));
    let overriding = people::valid_override(facts, deciders);
    let reviewed = fast_track::Reviewed {
        statuses: &statuses,
        votes: &votes,
        files: &coverage.files,
        has_passed: rows.is_empty(),
        is_overridden: overriding.is_some(),
    };
    let fast_track = fast_track::fast_track(facts, policy, &reviewed);

    let mut missing = people::missing_approvals(facts, deciders);
    missing.extend(approvals::holds(facts, deciders, fast_track.as_ref()));
    let mut notes = Vec::new();
    if statuses.contains(&Status::Blocking) {
        notes.extend(coverage::failed_questions(facts, policy));
    }
    match facts.people {
        Some(_) => {
            rows.extend(missing.into_iter().map(|reason| Row::hold(Next::Human, reason)));
            notes.extend(people::self_approvals(facts, deciders));
        }
        None => notes.extend(people::approvals_ahead(missing)),
    }
    let lifted = overriding.filter(|_| may_lift).and_then(|act| lift(&mut rows, act));

    let (verdict, next) = rows.first().map_or((Verdict::Approve, Next::Merge), |row| (row.verdict, row.next));
    let mut reasons: Vec<Reason> = rows.into_iter().map(|row| row.reason).chain(lifted).collect();
    if reasons.is_empty() {
        reasons.push(passed(&coverage.files));
    }
    reasons.extend(notes);
    Decision { verdict, next, reasons, statuses, votes, files: coverage.files, fast_track }
}

/// Takes out the holds that this override lifts, and says so if there were any.
fn lift(rows: &mut Vec<Row>, act: &Act) -> Option<Reason> {
    let lifted = rows.extract_if(.., |row| act.operator || row.reason.yields_to_override());
    let because: Vec<_> = lifted.map(|row| row.reason).collect();
    let message = format!("{} overrode a hold on {}: {}", act.by(), act.when, act.why);
    (!because.is_empty()).then(|| Reason { because, ..Reason::new(Code::Overridden, message) })
}

/// Too few votes are only a symptom, so the first reason names what kept them away. The next step stays the same.
fn put_cause_first(rows: &mut [Row], cause: Option<String>) {
    let is_short_of_votes = |row: &&Row| matches!(row.reason.code, Code::QuorumNotMet | Code::RequiredReviewer);
    let Some(next) = rows.first().filter(is_short_of_votes).map(|row| row.next) else { return };
    if let Some(spent) = rows.iter().position(|row| row.reason.code == Code::BudgetSpent && row.next == next) {
        rows[..=spent].rotate_right(1);
    } else if let Some(cause) = cause {
        rows[0].reason.because.retain(|detail| detail.message != cause);
        rows[0].reason.message = cause;
    }
}

fn no_verdict(facts: &Facts) -> Option<Row> {
    let silent = facts.ballots.iter().filter(|ballot| ballot.reply == Reply::NoVerdict);
    let reason = Reason::new(Code::NoVerdict, "an answer is well-formed JSON but has no `verdict` or `state`")
        .because(silent.map(|ballot| format!("{} gave no verdict", ballot.reviewer)));
    (!reason.because.is_empty()).then(|| Row::hold(Next::Retry, reason))
}

fn obstacles(facts: &Facts, policy: &Policy) -> Vec<Row> {
    let unaffordable = facts.ballots.iter().filter_map(|ballot| match &ballot.reply {
        Reply::Unaffordable(why) => Some(Obstacle::BudgetSpent(why.clone())),
        _ => None,
    });
    let obstacles: std::collections::BTreeSet<_> = facts.obstacles.iter().cloned().chain(unaffordable).collect();
    let draft = if policy.drafts == Drafts::Review { "can't pass" } else { "is not reviewed" };
    let row = |obstacle| {
        let (next, code, message) = match obstacle {
            Obstacle::Failure(why) => (Next::Retry, Code::Failure, format!("the review could not finish: {why}")),
            Obstacle::PolicyUnreadable(why) => {
                (Next::Human, Code::PolicyUnreadable, format!("the policy can't be read: {why}"))
            }
            Obstacle::BudgetSpent(why) => (Next::Human, Code::BudgetSpent, why),
            Obstacle::OverLimit(why) => (Next::Human, Code::OverLimit, why),
            Obstacle::Draft => (Next::Human, Code::Draft, format!("a draft {draft} until it is marked ready")),
            Obstacle::StrangersFork => {
                (Next::Human, Code::StrangersFork, "a change from an outside fork waits for a maintainer".into())
            }
        };
        Row::hold(next, Reason::new(code, message))
    };
    obstacles.into_iter().map(row).collect()
}

fn passed(files: &[FileStatus]) -> Reason {
    if files.contains(&FileStatus::Reviewed) {
        Reason::new(Code::NothingBlocking, "no finding blocks")
    } else if files.is_empty() {
        Reason::new(Code::NothingRead, "nothing was read: the change is empty")
    } else {
        let all = if files.contains(&FileStatus::Vouched) { "vouched for or exempt" } else { "exempt" };
        Reason::new(Code::NothingRead, format!("nothing was read: {} changed, all {all}", count(files.len(), "file")))
    }
}
