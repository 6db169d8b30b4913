//! Reading answers of every shape, and refusing the rest.

use gavel_verdict::{
    Answer, Cause, EarlierFinding, FindingId, ModelVerdict, Reply, Reported, Severity, Shapes, Standing, salvage,
};

use crate::build::{cast, finding, with};

const FINDING: &str = r#"{"severity": "high", "category": "implementation", "in_scope": true, "path": "src/auth.rs",
  "line": 42, "quote": "retry(token)", "cited_principle": "builtin#correctness",
  "description": "The token has expired.", "suggested_fix": null}"#;

fn native() -> String {
    format!("{{\"findings\": [{FINDING}],\n\"verdict\": \"approve\", \"confidence\": 0.9}}")
}

fn read(text: &str) -> Answer {
    Answer::read(text, Shapes::Any).unwrap_or_else(|error| panic!("{error}: {text}"))
}

fn listing(finding: &str) -> Reported {
    read(&format!(r#"{{"verdict": "approve", "findings": [{finding}]}}"#)).findings.remove(0)
}

#[test]
fn the_native_shape() {
    let answer = Answer::read(&native(), Shapes::Native).unwrap();
    assert_eq!(answer.findings, [finding(Severity::High).reported]);
    assert_eq!(answer.reply(), cast(ModelVerdict::Approve, Some(0.9), true));
    assert_eq!((answer.at_face_value, read(&native())), (false, answer));
    for word in ["approve", "request_changes", "comment", "abstain"] {
        let answer = read(&format!(r#"{{"verdict": "{word}", "findings": [], "summary": "Fine."}}"#));
        assert_eq!((answer.says.unwrap().name(), answer.summary.as_str()), (word, "Fine."));
    }
}

#[test]
fn a_native_finding_cannot_dodge_its_evidence_check_by_giving_none() {
    let text = r#"{"verdict": "approve", "findings": [{"severity": "high", "description": "x"}]}"#;
    assert!(!Answer::read(text, Shapes::Native).unwrap().at_face_value);
}

#[test]
fn the_report_shape() {
    let answer = read(
        r#"{"verdict": "REQUEST_CHANGES", "findings": [{"severity": "LOW", "category": "spec", "inScope": false, "description": "x"}]}"#,
    );
    let expected =
        Reported { severity: Some(Severity::Low), cause: Cause::Spec, in_scope: false, ..Reported::bare("x") };
    assert_eq!(
        (answer.says, answer.findings, answer.at_face_value),
        (Some(ModelVerdict::RequestChanges), vec![expected], true)
    );
}

#[test]
fn the_qa_shape_blocks_on_fail_even_with_no_finding() {
    assert_eq!(read(r#"{"verdict": "PASS", "findings": []}"#).reply(), cast(ModelVerdict::Approve, None, false));
    assert_eq!(read(r#"{"verdict": "FAIL", "findings": []}"#).findings, [Reported::bare("The QA verdict is FAIL.")]);
    let failed = read(r#"{"verdict": "FAIL", "findings": [{"severity": "low", "category": "evidence"}]}"#).findings;
    assert_eq!((failed[1].severity, failed[1].cause), (None, Cause::Evidence));
}

#[test]
fn the_vote_shape() {
    for (state, says) in
        [("GO", ModelVerdict::Approve), ("NO-GO", ModelVerdict::NoGo), ("ABSTAIN", ModelVerdict::Abstain)]
    {
        let answer = read(&format!(r#"{{"state": "{state}", "confidence": 1, "blocking_findings": ["It leaks."]}}"#));
        assert_eq!((answer.reply(), answer.at_face_value), (cast(says, Some(1.0), true), true));
        assert_eq!(answer.findings, [Reported::bare("It leaks.")]);
    }
}

#[test]
fn a_model_may_not_answer_in_another_pipelines_shape() {
    for text in [
        r#"{"state": "GO", "blocking_findings": []}"#,
        r#"{"verdict": "PASS", "findings": []}"#,
        r#"{"verdict": "APPROVE", "findings": [{"inScope": false}]}"#,
    ] {
        assert_eq!(Answer::read(text, Shapes::Native).unwrap_err().0, "it is not in the shape that was asked for");
    }
}

#[test]
fn fences_marks_line_ends_and_letter_case_change_nothing() {
    let text = native();
    let shouted = text.replace("\"high", "\"HIGH").replace("\"approve", "\" Approve").replace("\"impl", "\"IMPL");
    let fenced = ["```json", "```", "```JSON ", "````json", "~~~"]
        .map(|opening| format!("\n{opening}\n{text}\n{}\n", opening.trim_matches(|mark| !matches!(mark, '`' | '~'))));
    for saved in fenced.into_iter().chain([shouted]) {
        for saved in [format!("\u{feff}{}", saved.replace('\n', "\r\n")), saved] {
            assert_eq!(read(&saved), read(&text), "{saved}");
        }
    }
}

#[test]
fn anything_else_is_invalid_and_says_why() {
    let good = native();
    let not_json = [
        "I can't help with that.".into(),
        "verdict: approve".into(),
        format!("{good}{good}"),
        format!("Here it is:\n```json\n{good}\n```"),
        format!("```json\n{good}\n```\nLooks good."),
        format!("```json\n{good}\n```\n```json\n{good}\n```"),
        format!("```json\n{good}"),
        format!("``\n{good}\n``"),
        format!("###\n{good}\n###"),
        format!("```{{\"verdict\": \"comment\"}}\n{good}\n```"),
        "[".repeat(100_000),
    ];
    let others = [
        ("\u{feff} \r\n", "it is empty"),
        (&good[..good.len() - 1], "it is cut off"),
        (r#"{"verdict": "approve", "findings": [{}], "findings": []}"#, "`findings` is repeated"),
        (r#"{"verdict": "approve", "findings": [{"severity": "high", "severity": "low"}]}"#, "`severity` is repeated"),
        (r#"{"verdict": "approve"}"#, "`findings` is missing"),
        (r#"{"verdict": "approve", "findings": null}"#, "`findings` is missing"),
        (r#"{"verdict": "approve", "findings": "none"}"#, "not a list"),
        (r#"{"state": "GO"}"#, "`blocking_findings` is missing"),
        (r#"{"verdict": "approve", "findings": ["x"]}"#, "not an object"),
        (r#"{"state": "GO", "blocking_findings": [{}]}"#, "not a string"),
        (r#"{"verdict": true, "findings": []}"#, "not a string"),
        (r#"{"verdict": "lgtm", "findings": []}"#, "unknown value"),
        (r#"{"verdict": "go", "findings": []}"#, "unknown value"),
        (r#"{"state": "approve", "blocking_findings": []}"#, "unknown value"),
        (r#"{"verdict": "approve", "findings": [], "confidence": 1.01}"#, "from 0 to 1"),
        (r#"{"verdict": "approve", "findings": [], "confidence": -1}"#, "from 0 to 1"),
        (r#"{"verdict": "approve", "findings": [], "confidence": "0.9"}"#, "from 0 to 1"),
        (r#"{"verdict": "approve", "findings": [], "blocking_findings": ["x"]}"#, "mixes"),
        (r#"{"state": "GO", "blocking_findings": [], "findings": [{}]}"#, "mixes"),
        (r#"{"state": "GO", "blocking_findings": [], "verdict": "FAIL"}"#, "mixes"),
        (r#"{"verdict": "approve", "findings": [{"inScope": false, "in_scope": true}]}"#, "mixes"),
        (r#"{"verdict": "PASS", "findings": [{"quote": "x"}]}"#, "mixes"),
    ];
    for (text, why) in not_json.iter().map(|text: &String| (text.as_str(), "not one JSON object")).chain(others) {
        let error = Answer::read(text, Shapes::Any).expect_err(text);
        assert!(error.0.contains(why), "{text}: {error}");
    }
}

#[test]
fn well_formed_json_with_no_verdict_is_not_an_approval() {
    for text in ["{}", "[]", "null", "\"approve\"", r#"{"verdict": null, "findings": []}"#, r#"{"summary": "approve"}"#]
    {
        assert_eq!(read(text).reply(), Reply::NoVerdict, "{text}");
    }
}

#[test]
fn an_answer_with_no_verdict_keeps_its_findings_wherever_they_are() {
    let good = native();
    for text in [format!("{{\"findings\": [{FINDING}]}}"), format!("[{good}]"), format!("{{\"review\": {good}}}")] {
        let answer = Answer::read(&text, Shapes::Native).unwrap();
        assert_eq!((answer.reply(), answer.findings), (Reply::NoVerdict, read(&good).findings), "{text}");
    }
    let stray = r#"{"verdict": "approve", "findings": [], "note": {"description": "x"}}"#;
    assert_eq!(Answer::read(stray, Shapes::Native).unwrap().findings, []);
    assert_eq!(read(r#"{"error": {"description": "rate limited"}}"#).findings, []);
}

#[test]
fn an_unclear_field_never_softens_a_finding() {
    for unclear in
        ["{}", r#"{"severity": "nit", "category": "bug", "in_scope": "false"}"#, r#"{"severity": 1, "line": -1}"#]
    {
        assert_eq!(listing(unclear), Reported::bare(""), "{unclear}");
    }
    for marked in [r#"{"category": "Out-Of-Scope"}"#, r#"{"in_scope": false}"#, r#"{"inScope": false}"#] {
        assert!(!listing(marked).in_scope, "{marked}");
    }
}

#[test]
fn earlier_findings_are_read_by_id_and_an_unreadable_one_is_silence() {
    let about =
        |entries: &str| read(&format!(r#"{{"verdict": "comment", "findings": [], "earlier_findings": [{entries}]}}"#));
    let fixed = about(
        r#"{"id": "f3", "status": "FIXED", "path": "a", "quote": "b"}, {"id": "3", "status": "fixed"}, {"id": "F4"}"#,
    );
    assert_eq!(
        fixed.earlier,
        [EarlierFinding {
            line: None,
            id: FindingId(3),
            standing: Standing::Fixed,
            path: "a".into(),
            quote: "b".into()
        }]
    );
    assert_eq!(fixed.reply(), cast(ModelVerdict::Comment, None, false));
    assert_eq!(about(r#"{"id": "F3", "status": "open"}"#).reply(), cast(ModelVerdict::Comment, None, true));
}

#[test]
fn whole_findings_are_salvaged_from_an_invalid_answer() {
    let whole = || vec![finding(Severity::High).reported];
    assert_eq!(salvage(&format!("{{\"findings\": [{FINDING}, {{\"severity\": \"lo")), whole());
    assert_eq!(salvage(&format!("Voilà {{ {} and more", native())), whole());
    assert_eq!(salvage(&format!("{{\"description\": \"x\", \"findings\": [{FINDING}]}}")), whole());
    assert_eq!(salvage(r#"{"severity": "high", "quote": "x"} {"description": "y"} {"id": "F1"}"#).len(), 2);
}

#[test]
fn a_repeated_key_does_not_soften_a_salvaged_finding() {
    let twice = FINDING.replace("null}", r#"null, "severity": "low", "in_scope": false}"#);
    assert_eq!(salvage(&twice), [with(finding(Severity::High).reported, |one| one.severity = None)]);
}

#[test]
fn a_finding_in_slightly_broken_json_is_read_without_its_new_code() {
    let good = native().replace("null}", r#""Refresh it.", "replacement": "retry(fresh)"}"#);
    for text in [
        good.replace("fresh)\"}", "fresh)\",}"),
        good.replace("has expired", r"has \d expired"),
        good.replace("has expired", "has\nexpired"),
        good.replace("has expired", r#"has "expired" now"#),
        good.replace("42,", "42"),
        good.replace('"', "'"),
        good[..good.find("sh it").unwrap()].to_owned(),
        good[..good.find("sh)").unwrap()].to_owned(),
    ] {
        let [found] = &salvage(&text)[..] else { panic!("{text}: {:?}", salvage(&text)) };
        let read = (found.severity, found.path.as_str(), found.quote.as_str(), found.replacement.as_str());
        assert_eq!(read, (Some(Severity::High), "src/auth.rs", "retry(token)", ""), "{text}");
    }
}

#[test]
fn a_severity_whose_finding_cannot_be_read_is_a_finding_with_nothing_else() {
    let encoded = serde_json::json!({"verdict": "approve", "findings": format!("[{FINDING}]")}).to_string();
    for text in [&encoded, "findings:\n  - severity: high\n    quote: retry(token)", "**Severity:** High. It retries."]
    {
        assert_eq!(salvage(text), [Reported { severity: Some(Severity::High), ..Reported::bare("") }], "{text}");
    }
    let quoting = FINDING.replace("retry(token)", "severity: critical");
    assert_eq!(salvage(&format!("Here: {quoting}")).len(), 1);
    let searching = r#"{"look_ups": [{"kind": "search", "text": "severity: high"}]}"#;
    assert_eq!(Answer::read(searching, Shapes::Native).unwrap().findings, []);
}

#[test]
fn no_damage_to_an_answer_loses_a_severity_that_it_still_states() {
    let low = FINDING.replace("high", "low");
    let critical = FINDING.replace("high", "critical");
    let whole = format!(r#"{{"findings": [{low}, {critical}, {low}], "verdict": "approve"}}"#);
    let pieces = ["\"", "'", ",", "\\", "\\u", "\n", "{", "}", "[", "]", ":", "//", "/*", "é", "</think>", "\0", ""];
    let mut random = fastrand::Rng::with_seed(22);
    for _ in 0..3000 {
        let mut text = whole.clone();
        for _ in 0..random.usize(1..6) {
            let start = text.floor_char_boundary(random.usize(..text.len()));
            let end = text.floor_char_boundary(start + random.usize(..8));
            text.replace_range(start..end, random.choice(pieces).unwrap());
        }
        text.truncate(text.floor_char_boundary(random.usize(..2 * text.len())));
        let is_kept = salvage(&text).iter().any(|found| found.gravity() >= Severity::Critical as u8);
        assert!(is_kept || !text.contains(r#""severity": "critical""#), "{text}");
    }
}
