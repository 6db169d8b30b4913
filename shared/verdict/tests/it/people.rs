//! Human approvals and overrides.

use gavel_verdict::Code::{ApprovalAhead, NothingBlocking, Overridden, PlanApproval, PullApproval, SpecApproval};
use gavel_verdict::{Facts, Finding, Obstacle, People, Reading, Severity};

use crate::build::*;

fn risk(level: &str) -> String {
    format!("[[rules]]\npaths = ['src']\nrisk = '{level}'\n")
}

fn after(facts: Facts, acts: impl FnOnce(&mut People)) -> Facts {
    Facts { people: Some(with(People::default(), acts)), ..facts }
}

#[test]
fn a_missing_approval_holds_for_a_person() {
    let facts = answered([go()]);
    assert_eq!(codes(&facts, &risk("low")), [NothingBlocking]);
    assert_eq!(codes(&facts, &risk("medium")), [PlanApproval]);
    assert_eq!(codes(&facts, &risk("high")), [PlanApproval, PullApproval]);
    assert_eq!(codes(&facts, &risk("critical")), [PullApproval]);
    assert_eq!(codes(&facts, &(risk("critical") + &risk("medium"))), [PlanApproval, PullApproval]);
    assert_eq!(verdict(&facts, &risk("critical")), HUMAN);
    assert_eq!(account(&facts, &risk("critical"))[1], "for src/auth.rs");
}

#[test]
fn the_plan_gate_is_a_switch() {
    assert_eq!(codes(&answered([go()]), &format!("plan_gate = false\n{}", risk("high"))), [PullApproval]);
}

#[test]
fn a_guarded_file_needs_approval_even_when_exempt_and_of_low_risk() {
    let mut facts = answered([go()]);
    (facts.parts[0].guarded, facts.parts[0].reading) = (true, Reading::Exempt("generated".into()));
    assert_eq!(codes(&facts, &risk("low")), [PullApproval]);
    assert_eq!(verdict(&after(facts, |people| people.approvals.push(act("member"))), ""), MERGE);
}

#[test]
fn only_a_named_approver_counts() {
    let policy = risk("high") + "approvers = ['lead']";
    let by = |who| {
        after(answered([go()]), |people| (people.approvals, people.plan.approvals) = (vec![act(who)], vec![act(who)]))
    };
    assert_eq!(codes(&by("member"), &policy), [PlanApproval, PullApproval]);
    assert_eq!(verdict(&by("lead"), &policy), MERGE);
}

#[test]
fn a_spec_with_a_fault_is_not_approved_whoever_says_so() {
    let approved = after(answered([go()]), |people| people.spec.approvals.push(act("lead")));
    assert_eq!(codes(&answered([go()]), "spec_gate = true"), [SpecApproval]);
    assert_eq!(verdict(&approved, "spec_gate = true"), MERGE);
    let faulty = with(approved, |facts| facts.people.as_mut().unwrap().spec.faults.push("it has no criteria".into()));
    assert!(account(&faulty, "spec_gate = true").contains(&"it has no criteria".into()));
}

#[test]
fn away_from_github_approvals_are_listed_and_not_waited_for() {
    let facts = Facts { people: None, ..answered([go()]) };
    assert_eq!(verdict(&facts, &risk("high")), MERGE);
    assert_eq!(codes(&facts, &risk("high")), [NothingBlocking, ApprovalAhead]);
    let ahead = decided(&facts, &risk("high")).reasons.remove(1).because;
    assert_eq!(ahead.iter().map(|reason| reason.code).collect::<Vec<_>>(), [PlanApproval, PullApproval]);
    assert_eq!(codes(&facts, ""), [NothingBlocking]);
}

#[test]
fn an_override_lifts_any_hold_and_never_a_blocker() {
    let overridden = |facts| after(facts, |people| people.overrides.push(act("admin")));
    let unverified = found([Finding { evidence: fails(), ..finding(Severity::High) }]);
    let draft = Facts { obstacles: vec![Obstacle::Draft], ..Facts::default() };
    for held in [answered([missing()]), unverified, draft, answered([go()])].map(overridden) {
        assert_eq!((verdict(&held, &risk("high")), codes(&held, &risk("high"))), (MERGE, vec![Overridden]));
        assert_eq!(account(&held, &risk("high"))[0], "admin overrode a hold on 2027-01-01: accepted");
    }
    assert_eq!(verdict(&overridden(found([finding(Severity::Low)])), ""), REWORK);
    assert_eq!(codes(&overridden(answered([go()])), ""), [NothingBlocking]);
    assert_eq!(verdict(&overridden(answered([missing()])), &(risk("low") + "approvers = ['lead']")), RETRY);
}
