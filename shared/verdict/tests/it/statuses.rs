//! What a finding counts as, row by row.

use gavel_verdict::Severity::{Critical, High, Low, Medium};
use gavel_verdict::{Act, Evidence, Finding, Fix, Severity, Status};

use crate::build::{act, decided, fails, finding, found, holds, with};

fn status(finding: Finding, policy: &str) -> Status {
    decided(&found([finding]), policy).statuses[0]
}

#[test]
fn waived_by_someone_who_may() {
    let policy = "[[rules]]\npaths = ['src']\napprovers = ['lead']";
    let waived = |act| status(Finding { waivers: vec![act], ..finding(Critical) }, policy);
    assert_eq!(waived(act("lead")), Status::Waived);
    assert_eq!(waived(act("member")), Status::Blocking);
    assert_eq!(waived(Act { operator: true, ..act("member") }), Status::Waived);
}

#[test]
fn fixed_when_reverted_or_confirmed() {
    for fix in [Fix::Reverted, Fix::Confirmed { path: "a.rs".into() }] {
        assert_eq!(status(Finding { fix: Some(fix), ballot: None, ..finding(High) }, ""), Status::Fixed);
    }
    assert_eq!(status(Finding { ballot: None, ..finding(High) }, ""), Status::Blocking);
}

#[test]
fn out_of_scope_only_with_evidence_off_the_changed_lines() {
    let marked =
        |evidence| status(with(Finding { evidence, ..finding(High) }, |one| one.reported.in_scope = false), "");
    assert_eq!(marked(holds(false)), Status::OutOfScope);
    assert_eq!(marked(Evidence::FaceValue), Status::OutOfScope);
    assert_eq!(marked(holds(true)), Status::Blocking);
    assert_eq!(marked(fails()), Status::Unverified);
}

#[test]
fn a_suggestion_below_each_threshold() {
    for (threshold, suggestions) in [("low", 0), ("medium", 1), ("high", 2), ("critical", 3)] {
        for (rank, severity) in [Low, Medium, High, Critical].into_iter().enumerate() {
            let expected = if rank < suggestions { Status::Suggestion } else { Status::Blocking };
            assert_eq!(status(finding(severity), &format!("threshold = '{threshold}'")), expected);
        }
    }
}

#[test]
fn a_suggestion_when_low_and_late() {
    let late = |severity: Severity| status(Finding { late: true, ..finding(severity) }, "");
    assert_eq!((late(Low), late(Medium)), (Status::Suggestion, Status::Blocking));
}

#[test]
fn unverified_when_its_evidence_fails() {
    let unproven = || Finding { evidence: fails(), ..finding(Medium) };
    assert_eq!(status(unproven(), ""), Status::Unverified);
    assert_eq!(status(unproven(), "threshold = 'high'"), Status::Suggestion);
}

#[test]
fn a_low_finding_whose_quote_is_nowhere_is_a_suggestion_and_graver_ones_still_hold() {
    let unproven = |severity| status(Finding { evidence: fails(), ..finding(severity) }, "");
    assert_eq!(unproven(Low), Status::Suggestion);
    assert_eq!([Medium, High, Critical].map(unproven), [Status::Unverified; 3]);
}

#[test]
fn otherwise_blocking() {
    assert_eq!(status(finding(Low), ""), Status::Blocking);
    assert_eq!(status(Finding { evidence: holds(false), ..finding(Low) }, ""), Status::Blocking);
}

#[test]
fn an_unknown_severity_blocks_at_any_threshold() {
    let unrated = with(Finding { late: true, ..finding(Low) }, |one| one.reported.severity = None);
    assert_eq!(status(unrated, "threshold = 'critical'"), Status::Blocking);
}

#[test]
fn a_finding_with_no_path_falls_under_no_path_rule() {
    let nowhere = with(finding(Low), |one| one.reported.path.clear());
    assert_eq!(status(nowhere, "[[rules]]\npaths = ['**']\nthreshold = 'high'"), Status::Blocking);
}
