//! The verdict table, row by row. The row for human approvals is in `people.rs`.

use gavel_verdict::ModelVerdict::{Abstain, Approve, Comment};
use gavel_verdict::Severity::High;
use gavel_verdict::{Cause, Code, Facts, FileStatus, Finding, Next, Obstacle, Reading, Reply, Verdict};

use crate::build::*;

const REQUIRED: &str = "quorum = 1\n[[reviewers]]\nname = 'code'\n[[reviewers]]\nname = 'Security'\nrequired = true\n";

#[test]
fn a_blocker_requests_changes_whatever_the_other_votes() {
    let facts = Facts { findings: vec![finding(High)], ..answered([go(), go(), go()]) };
    assert_eq!(verdict(&facts, "quorum = 1"), REWORK);
    assert_eq!(
        account(&facts, "quorum = 1"),
        ["1 finding at or above the threshold (low)", "F1 (high, from the code reviewer)"]
    );
}

#[test]
fn a_blocker_of_unknown_cause_asks_for_a_person() {
    let facts = found([finding(High), with(finding(High), |one| one.reported.cause = Cause::Unknown)]);
    assert_eq!(verdict(&facts, ""), (Verdict::RequestChanges, Next::Human));
    assert_eq!(codes(&facts, "")[..2], [Code::BlockingFinding, Code::UnknownCause]);
}

#[test]
fn a_blocker_at_the_round_cap_asks_for_a_person() {
    let in_round = |round| verdict(&Facts { round, ..found([finding(High)]) }, "").1;
    assert_eq!([4, 5, 6].map(in_round), [Next::Rework, Next::Human, Next::Human]);
    let after_four_passes = |round| verdict(&Facts { round, last_unblocked: 4, ..found([finding(High)]) }, "").1;
    assert_eq!([5, 8, 9].map(after_four_passes), [Next::Rework, Next::Rework, Next::Human]);
    assert_eq!(verdict(&Facts { round: 9, ..answered([go()]) }, ""), MERGE);
}

#[test]
fn an_unverified_finding_holds_for_a_person() {
    let facts = Facts { findings: vec![Finding { evidence: fails(), ..finding(High) }], ..answered([go(), go()]) };
    assert_eq!(verdict(&facts, "quorum = 1"), HUMAN);
    assert_eq!(account(&facts, "")[1], "F1 (high, from the code reviewer): its quote is not in the file");
}

#[test]
fn json_with_no_verdict_holds_whatever_the_quorum() {
    let facts = answered([go(), Reply::NoVerdict]);
    assert_eq!((verdict(&facts, "quorum = 1"), codes(&facts, "quorum = 1")), (RETRY, vec![Code::NoVerdict]));
}

#[test]
fn a_quorum_missed_through_failures_holds_for_a_retry() {
    let facts = answered([go(), missing(), Reply::Invalid("it is empty".into())]);
    assert_eq!(
        [verdict(&facts, ""), verdict(&facts, "quorum = 2"), verdict(&facts, "quorum = 1")],
        [RETRY, RETRY, MERGE]
    );
    assert_eq!(
        account(&facts, ""),
        ["the security reviewer did not answer: timed out", "the qa reviewer gave an invalid answer: it is empty"]
    );
}

#[test]
fn a_quorum_missed_through_abstentions_holds_for_a_person() {
    let facts = answered([says(Abstain), says(Comment), cast(Approve, Some(0.2), false)]);
    assert_eq!(verdict(&facts, "min_confidence = 0.5"), HUMAN);
    let why = [
        "the code reviewer abstained",
        "the qa reviewer has confidence 0.2, below 0.5",
        "the security reviewer said comment but listed no finding",
    ];
    assert_eq!(account(&facts, "min_confidence = 0.5"), why);
}

#[test]
fn a_retry_is_next_only_when_it_could_be_enough() {
    let facts = answered([go(), says(Abstain), missing()]);
    assert_eq!([verdict(&facts, "quorum = 2"), verdict(&facts, "")], [RETRY, HUMAN]);
    assert_eq!(verdict(&answered([missing(), says(Abstain)]), REQUIRED), HUMAN);
    assert_eq!(verdict(&answered([missing()]), "quorum = 2"), HUMAN);
}

#[test]
fn a_quorum_above_the_routed_reviewers_holds() {
    let facts = answered([go()]);
    assert_eq!(verdict(&facts, "quorum = 2"), HUMAN);
    assert_eq!(account(&facts, "quorum = 2"), ["the quorum is 2, but a part has only 1 reviewer"]);
}

#[test]
fn a_reviewer_passes_a_split_file_only_by_passing_every_piece() {
    let split = |second| with(answered([go(), second]), |facts| facts.ballots[1].reviewer = "code".into());
    assert_eq!(verdict(&split(missing()), "quorum = 1"), RETRY);
    assert_eq!(decided(&split(missing()), "quorum = 1").files, [FileStatus::Unread]);
    assert_eq!([verdict(&split(go()), "quorum = 1"), verdict(&split(go()), "quorum = 2")], [MERGE, HUMAN]);
}

#[test]
fn no_go_vote_from_a_required_reviewer_holds() {
    assert_eq!(verdict(&answered([go(), missing()]), REQUIRED), RETRY);
    assert_eq!(verdict(&answered([go(), says(Abstain)]), REQUIRED), HUMAN);
    assert_eq!(verdict(&answered([missing(), go()]), REQUIRED), MERGE);
    assert_eq!(verdict(&answered([go()]), REQUIRED), MERGE, "the file is not routed to it");
}

#[test]
fn a_required_answer_cannot_be_left_out_of_a_change_judged_whole() {
    let whole = |facts| with(facts, |facts: &mut Facts| facts.parts[0].names.clear());
    let facts = whole(answered([go()]));
    assert_eq!(verdict(&facts, REQUIRED), RETRY);
    assert_eq!(account(&facts, REQUIRED), ["the Security reviewer did not answer"]);
    assert_eq!(verdict(&whole(answered([go(), go()])), REQUIRED), MERGE);
    for (limit, expected) in [("branches = ['main']", RETRY), ("branches = ['old']", MERGE), ("paths = ['api']", MERGE)]
    {
        assert_eq!(verdict(&facts, &format!("{REQUIRED}{limit}")), expected, "{limit}");
    }
}

#[test]
fn an_unread_file_holds_for_a_person() {
    for (reading, why) in [
        (Reading::Unread("binary".into()), "a.bin: binary"),
        (Reading::Routed(Vec::new()), "a.bin: no reviewer is routed to it"),
        (Reading::Routed(strings(&["code", "lost"])), "a.bin: an answer for it is not on record"),
    ] {
        let facts = with(answered([go()]), |facts| facts.parts.push(part(&["a.bin"], reading)));
        assert_eq!((verdict(&facts, ""), account(&facts, "")), (HUMAN, strings(&["1 file went unread", why])));
        assert_eq!(decided(&facts, "").files, [FileStatus::Reviewed, FileStatus::Unread]);
    }
}

#[test]
fn an_unreadable_policy_holds_and_is_quoted() {
    let facts = Facts { obstacles: vec![Obstacle::PolicyUnreadable("line 2: oops".into())], ..answered([go()]) };
    assert_eq!(
        (verdict(&facts, ""), account(&facts, "")),
        (HUMAN, strings(&["the policy can't be read: line 2: oops"]))
    );
}

#[test]
fn a_spent_budget_holds_for_a_person() {
    let refused = || Reply::Unaffordable("spent".into());
    assert_eq!(
        verdict(&Facts { obstacles: vec![Obstacle::BudgetSpent("spent".into())], ..Facts::default() }, ""),
        HUMAN
    );
    assert_eq!(verdict(&answered([go(), refused()]), "quorum = 1"), HUMAN);
    assert_eq!(verdict(&answered([missing(), refused()]), ""), HUMAN);
}

#[test]
fn a_review_that_could_not_finish_holds_for_a_retry() {
    assert_eq!(verdict(&Facts { obstacles: vec![Obstacle::Failure("502".into())], ..Facts::default() }, ""), RETRY);
}

#[test]
fn otherwise_it_approves() {
    let facts = answered([go(), go()]);
    assert_eq!((verdict(&facts, ""), codes(&facts, "")), (MERGE, vec![Code::NothingBlocking]));
}

#[test]
fn an_empty_or_exempt_change_needs_no_votes_and_says_so() {
    let exempt = Facts { parts: vec![part(&["a.min.js"], Reading::Exempt("generated".into()))], ..Facts::default() };
    for (facts, why) in [(Facts::default(), "the change is empty"), (exempt, "1 file changed, all exempt")] {
        assert_eq!(verdict(&facts, REQUIRED), MERGE);
        assert_eq!(account(&facts, ""), [format!("nothing was read: {why}")]);
    }
}

#[test]
fn the_reasons_list_every_row_that_fits() {
    let mut facts = answered([go(), Reply::NoVerdict]);
    facts.findings = vec![Finding { evidence: fails(), ..finding(High) }, finding(High)];
    facts.parts.push(with(part(&["a.bin"], Reading::Unread("binary".into())), |part| part.guarded = true));
    facts.obstacles.push(Obstacle::Draft);
    use Code::*;
    let rows = [
        BlockingFinding,
        UnverifiedFinding,
        NoVerdict,
        QuorumNotMet,
        RequiredReviewer,
        UnreadFile,
        Draft,
        PullApproval,
    ];
    assert_eq!(codes(&facts, REQUIRED), rows);
}

#[test]
fn a_quorum_missed_only_over_a_finding_is_marked_as_implied() {
    let implied =
        |other| decided(&Facts { findings: vec![finding(High)], ..answered([go(), other]) }, "").reasons.remove(1);
    assert_eq!([implied(go()).implied, implied(missing()).implied], [true, false]);
    assert_eq!(implied(go()).because[0].message, "the code reviewer has an open finding");
}

#[test]
fn the_first_reason_is_the_true_cause_and_not_the_lack_of_votes() {
    let first = |replies: [Reply; 2], policy: &str| decided(&answered(replies), policy).reasons.remove(0);
    let no_credit = || Reply::Missing("the credit is spent".into());
    let reason = first([Reply::Invalid("it is cut off".into()), no_credit()], "");
    assert_eq!(reason.message, "the security reviewer did not answer: the credit is spent");
    assert_eq!(reason.because[0].message, "the code reviewer gave an invalid answer: it is cut off");
    assert_eq!(first([go(), no_credit()], REQUIRED).message, reason.message);
    let reason = first([go(), Reply::Unaffordable("the day's budget is spent".into())], "");
    assert_eq!((reason.code, reason.message.as_str()), (Code::BudgetSpent, "the day's budget is spent"));
}

#[test]
fn each_verdict_has_its_exit_code() {
    assert_eq!([Verdict::Approve, Verdict::RequestChanges, Verdict::Hold].map(Verdict::exit_code), [0, 1, 3]);
}
