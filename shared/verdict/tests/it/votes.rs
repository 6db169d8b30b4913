//! A reviewer's vote, row by row.

use gavel_verdict::ModelVerdict::{Abstain, Approve, Comment, NoGo, RequestChanges};
use gavel_verdict::{Facts, Finding, Reply, Severity, Vote};

use crate::build::{answered, cast, decided, fails, finding, go, missing, says};

fn vote(reply: Reply, findings: &[Finding], policy: &str) -> Vote {
    decided(&Facts { findings: findings.to_vec(), ..answered([reply]) }, policy).votes[0]
}

#[test]
fn no_go_with_a_standing_finding_whatever_it_says() {
    for standing in [finding(Severity::Low), Finding { evidence: fails(), ..finding(Severity::Medium) }] {
        for reply in [go(), says(Abstain), cast(Approve, Some(0.0), true), Reply::NoVerdict] {
            assert_eq!(vote(reply, std::slice::from_ref(&standing), "min_confidence = 0.5"), Vote::NoGo);
        }
    }
}

#[test]
fn discarded_when_invalid_or_missing() {
    for reply in [Reply::Invalid("cut".into()), missing(), Reply::NoVerdict, Reply::Unaffordable("spent".into())] {
        assert_eq!(vote(reply, &[], ""), Vote::Discarded);
    }
}

#[test]
fn abstains_when_it_says_so() {
    assert_eq!(vote(cast(Abstain, Some(1.0), true), &[], ""), Vote::Abstain);
}

#[test]
fn abstains_below_the_minimum_confidence() {
    let at = |confidence| vote(cast(Approve, confidence, false), &[], "min_confidence = 0.5");
    assert_eq!([at(Some(0.49)), at(None), at(Some(0.5))], [Vote::Abstain, Vote::Abstain, Vote::Go]);
    assert_eq!(vote(cast(Approve, None, false), &[], ""), Vote::Go);
}

#[test]
fn abstains_when_it_objects_with_no_finding() {
    assert_eq!([Comment, RequestChanges, NoGo].map(|word| vote(says(word), &[], "")), [Vote::Abstain; 3]);
}

#[test]
fn a_policy_can_pass_a_bare_request_for_changes_and_no_other_objection() {
    let votes = [RequestChanges, Comment, NoGo].map(|word| vote(says(word), &[], "empty_objection = 'approve'"));
    assert_eq!(votes, [Vote::Go, Vote::Abstain, Vote::Abstain]);
}

#[test]
fn otherwise_go_even_when_it_requests_changes_over_suggestions() {
    assert_eq!(vote(go(), &[], ""), Vote::Go);
    assert_eq!(vote(cast(RequestChanges, Some(0.9), true), &[finding(Severity::Low)], "threshold = 'high'"), Vote::Go);
}
