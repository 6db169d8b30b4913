//! What a ruling makes of a finding, row by row.

use gavel_verdict::ProofCheck::{Added, CodeChanged, Missing, Own, QuoteChanged, Sound};
use gavel_verdict::Ruling::{Invalid, Refuted, Stands};
use gavel_verdict::Severity::{Critical, High, Low, Medium};
use gavel_verdict::{Cause, Finding, People, ProofCheck, Report, Ruling, Severity, Status};

use crate::build::*;

fn ruled(severity: Severity, ruling: Ruling, check: ProofCheck) -> Finding {
    Finding { appeal: Some(appeal(ruling, check)), ..finding(severity) }
}

fn status(finding: Finding, policy: &str) -> Status {
    decided(&found([finding]), policy).statuses[0]
}

#[test]
fn a_finding_is_unchanged_unless_it_is_refuted_with_a_quote_that_is_there() {
    for (ruling, check) in [(Stands, Sound), (Invalid, Sound), (Refuted, Missing)] {
        assert_eq!(status(ruled(Medium, ruling, check), ""), Status::Blocking);
        assert_eq!(status(Finding { evidence: fails(), ..ruled(High, ruling, check) }, ""), Status::Unverified);
    }
}

#[test]
fn a_grave_finding_or_the_authors_own_code_is_only_disputed_and_holds() {
    let sound = || ruled(Medium, Refuted, Sound);
    for finding in [
        ruled(High, Refuted, Sound),
        ruled(Critical, Refuted, Sound),
        with(sound(), |one| one.reported.severity = None),
        with(sound(), |one| one.reported.cause = Cause::Security),
        with(sound(), |one| one.reported.principle = "AGENTS.md#security".into()),
        Finding { evidence: fails(), ..ruled(High, Refuted, Sound) },
        ruled(Low, Refuted, Added),
        ruled(Low, Refuted, Own),
    ] {
        let decision = decided(&found([finding]), "");
        assert_eq!((decision.statuses[0], (decision.verdict, decision.next)), (Status::Disputed, HUMAN));
    }
}

#[test]
fn any_other_refuted_finding_is_withdrawn_and_passes() {
    for severity in [Low, Medium] {
        let decision = decided(&found([ruled(severity, Refuted, Sound)]), "");
        assert_eq!((decision.statuses[0], (decision.verdict, decision.next)), (Status::Withdrawn, MERGE));
    }
}

#[test]
fn a_waiver_settles_a_dispute_and_an_override_does_not() {
    let disputed = ruled(High, Refuted, Sound);
    assert_eq!(verdict(&found([Finding { waivers: vec![act("lead")], ..disputed.clone() }]), ""), MERGE);
    let overridden = Some(People { overrides: vec![act("lead")], ..People::default() });
    assert_eq!(verdict(&with(found([disputed]), |facts| facts.people = overridden), ""), HUMAN);
}

#[test]
fn a_lapsed_withdrawal_blocks_again_and_says_why() {
    for (check, why) in [(CodeChanged, "the finding's code changed"), (QuoteChanged, "the quoted code changed")] {
        let shown = Report::new(&found([ruled(Medium, Refuted, check)]), &policy("")).findings.remove(0);
        assert_eq!(shown.status, Status::Blocking);
        assert_eq!(shown.appeal.unwrap().outcome, format!("its refutation has lapsed, because {why}"));
    }
}

#[test]
fn the_policy_can_turn_appeals_off() {
    assert_eq!(status(ruled(Medium, Refuted, Sound), "appeals = false"), Status::Blocking);
}
