//! The report that people and agents read.

use gavel_verdict::Severity::{Critical, High, Low, Medium};
use gavel_verdict::{Finding, FindingId, Fix, ModelVerdict, Reading, Report, Reported, Status, Vote, listed};
use serde_json::json;

use crate::build::*;

#[test]
fn it_has_the_documented_fields_and_reads_back() {
    let mut facts = found([finding(High)]);
    facts.ballots[0].model = Some("a/x".into());
    facts.parts.push(part(&["a.min.js"], Reading::Exempt("generated".into())));
    let report = Report::new(&facts, &policy(""));
    let value = serde_json::to_value(&report).unwrap();
    assert_eq!(
        [&value["version"], &value["verdict"], &value["next"]],
        [&json!(1), &json!("request_changes"), &json!("rework")]
    );
    let finding = json!({
        "id": "F1", "status": "blocking", "severity": "high", "category": "implementation", "path": FILE, "line": 42,
        "old_side": false, "in_diff": true, "quote": "retry(token)", "cited_principle": "builtin#correctness",
        "description": "The token has expired.", "suggested_fix": null, "reviewers": ["code"], "note": null, "waiver": null,
    });
    assert_eq!(value["findings"], json!([finding]));
    let files =
        json!([{"path": "a.min.js", "status": "exempt", "reason": "generated"}, {"path": FILE, "status": "reviewed"}]);
    assert_eq!(value["files"], files);
    let reviewer =
        json!({"name": "code", "models": ["a/x"], "model_verdict": "approve", "vote": "no_go", "overruled": true});
    assert_eq!(value["reviewers"], json!([reviewer]));
    assert_eq!(serde_json::from_value::<Report>(value).unwrap(), report);
}

#[test]
fn the_same_finding_is_shown_once_at_the_higher_severity_with_both_descriptions() {
    let second = with(Finding { reviewer: "qa".into(), ..finding(Critical) }, |one| {
        one.reported.description = "It leaks.".into()
    });
    let fixed =
        with(Finding { fix: Some(Fix::Reverted), ..finding(Low) }, |one| one.reported.description = "Gone.".into());
    let findings = Report::new(&found([finding(Low), second, fixed, finding(Medium)]), &policy("")).findings;
    assert_eq!((findings.len(), findings[0].severity), (1, Some(Critical)));
    assert_eq!(findings[0].description, "It leaks.\n\nThe token has expired.");
    assert_eq!(findings[0].reviewers, ["code", "qa"]);
}

#[test]
fn duplicate_key_is_path_quote_and_principle_or_with_no_quote_the_words() {
    let one = finding(High).reported;
    let same = |change: fn(&mut Reported)| with(one.clone(), change).duplicate_key() == one.duplicate_key();
    assert!(same(|other| other.quote = " retry( token )".into()) && same(|other| other.description.clear()));
    assert!(
        !same(|other| other.path.clear())
            && !same(|other| other.quote.push('x'))
            && !same(|other| other.principle.clear())
    );
    assert_ne!(Reported::bare("It leaks.").duplicate_key(), Reported::bare("It races.").duplicate_key());
}

#[test]
fn the_most_pressing_finding_comes_first() {
    let fixed = Finding { fix: Some(Fix::Reverted), ..finding(Critical) };
    let findings =
        [fixed, finding(Low), finding(Medium), finding(High), with(finding(Low), |one| one.reported.severity = None)];
    let facts = found(findings.into_iter().zip(1..).map(|(finding, id)| Finding { id: FindingId(id), ..finding }));
    let report = Report::new(&facts, &policy("threshold = 'medium'"));
    assert_eq!(report.findings.iter().map(|finding| finding.id.0).collect::<Vec<_>>(), [5, 4, 3, 2, 1]);
    assert_eq!(report.findings_that_are(Status::Fixed).next().unwrap().note.as_deref(), Some("its code was reverted"));
}

#[test]
fn the_waiver_shown_is_the_one_that_counted() {
    let mut facts = found([Finding { waivers: vec![act("guest"), act("lead")], ..finding(High) }]);
    facts.parts[0].names.push("pay/old.rs".into());
    let report = Report::new(&facts, &policy("[[rules]]\npaths = ['pay']\napprovers = ['lead']"));
    assert_eq!(report.findings[0].waiver, Some(act("lead")));
}

#[test]
fn copies_that_differ_only_in_their_history_merge_alike_in_either_order() {
    let waived = |who| Finding { waivers: vec![act(who)], ..finding(High) };
    let fixed = |fix| Finding { fix: Some(fix), ..finding(High) };
    let confirmed = Fix::Confirmed { path: "a".into() };
    for [a, b] in [[waived("lead"), waived("member")], [fixed(Fix::Reverted), fixed(confirmed)]] {
        assert_eq!(Report::new(&found([a.clone(), b.clone()]), &policy("")), Report::new(&found([b, a]), &policy("")));
    }
}

#[test]
fn a_reviewer_is_shown_as_overruled_when_code_read_its_findings_otherwise() {
    let mut facts = answered([cast(ModelVerdict::RequestChanges, None, true), go(), go()]);
    facts.findings = vec![finding(Low), Finding { reviewer: "qa".into(), ballot: Some("qa".into()), ..finding(High) }];
    let reviewers = Report::new(&facts, &policy("threshold = 'high'")).reviewers;
    let shown: Vec<_> = reviewers.iter().map(|one| (one.name.as_str(), one.vote, one.overruled)).collect();
    assert_eq!(shown, [("code", Vote::Go, true), ("qa", Vote::NoGo, true), ("security", Vote::Go, false)]);
}

#[test]
fn neither_a_carried_blocker_nor_a_waiver_overrules_a_reviewer() {
    let shown = |says, finding| {
        let facts = gavel_verdict::Facts { findings: vec![finding], ..answered([cast(says, None, true)]) };
        Report::new(&facts, &policy("")).reviewers.iter().map(|one| (one.vote, one.overruled)).collect::<Vec<_>>()
    };
    assert_eq!(shown(ModelVerdict::Approve, Finding { ballot: None, ..finding(High) }), [(Vote::NoGo, false)]);
    let waived = Finding { waivers: vec![act("lead")], ..finding(High) };
    assert_eq!(shown(ModelVerdict::RequestChanges, waived), [(Vote::Go, false)]);
}

#[test]
fn a_long_list_names_five() {
    assert_eq!([listed(["a", "b"]), listed(["a"; 7])], ["a, b", "a, a, a, a, a and 2 more"]);
}
