//! The examples, and the code blocks in the docs, are read as Gavel would read them.

use gavel_verdict::{Answer, Policy, Role, Severity, Shapes, answer_schema};
use serde_json::{Value, json};

use crate::build::*;

const POLICY_DOC: &str = include_str!("../../../../docs/reference/policy.md");
const VERDICT_DOC: &str = include_str!("../../../../docs/reference/verdict.md");
const FIVE_REVIEWERS: &str = include_str!("../../../../examples/five-reviewers.toml");
const MONOREPO: &str = include_str!("../../../../examples/monorepo.toml");

fn blocks<'a>(doc: &'a str, language: &str) -> Vec<&'a str> {
    doc.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(language)).collect()
}

/// Checks the keywords that the answer's schema uses, and fails on any other.
fn fits(value: &Value, schema: &Value) -> bool {
    let is = |kind: &Value| match kind.as_str().unwrap() {
        "object" => value.is_object(),
        "array" => value.is_array(),
        "string" => value.is_string(),
        "integer" => value.is_i64(),
        "number" => value.is_number(),
        "boolean" => value.is_boolean(),
        _ => value.is_null(),
    };
    schema.as_object().unwrap().iter().all(|(keyword, rule)| match keyword.as_str() {
        "title" | "description" => true,
        "type" => rule.as_array().map_or_else(|| is(rule), |kinds| kinds.iter().any(is)),
        "enum" => rule.as_array().unwrap().contains(value),
        "required" => rule.as_array().unwrap().iter().all(|key| value.get(key.as_str().unwrap()).is_some()),
        "properties" => {
            rule.as_object().unwrap().iter().all(|(key, inner)| value.get(key).is_none_or(|field| fits(field, inner)))
        }
        "additionalProperties" => value.as_object().unwrap().keys().all(|key| schema["properties"].get(key).is_some()),
        "items" => value.as_array().unwrap().iter().all(|item| fits(item, rule)),
        "maxItems" => value.as_array().unwrap().len() as u64 <= rule.as_u64().unwrap(),
        "maxLength" => value.as_str().unwrap_or_default().chars().count() as u64 <= rule.as_u64().unwrap(),
        "minimum" => value.is_null() || value.as_f64() >= rule.as_f64(),
        "maximum" => value.as_f64() <= rule.as_f64(),
        other => panic!("the schema uses `{other}`"),
    })
}

#[test]
fn the_documented_answer_is_read_and_fits_the_schema_once_it_has_the_optional_fields() {
    let text = blocks(VERDICT_DOC, "json")[0];
    assert_eq!(Answer::read(text, Shapes::Native).unwrap().findings[0].severity, Some(Severity::High));
    let mut answer: Value = serde_json::from_str(text).unwrap();
    assert!(!fits(&answer, &answer_schema()));
    answer["earlier_findings"] = json!([{"id": "F1", "status": "open", "path": "", "line": null, "quote": ""}]);
    (answer["findings"][0]["edit_path"], answer["findings"][0]["edit_quote"]) = (json!(""), json!(""));
    answer["look_ups"] = json!([{"kind": "list", "text": null, "path": "src", "from_line": null, "to_line": null}]);
    assert!(fits(&answer, &answer_schema()));
    answer["findings"][0]["category"] = json!("unknown");
    assert!(!fits(&answer, &answer_schema()));
}

#[test]
fn every_documented_policy_is_read_and_the_second_is_the_default() {
    let policies: Vec<Policy> = blocks(POLICY_DOC, "toml").into_iter().map(policy).collect();
    assert!(policies.len() > 2);
    assert_eq!(policies[1], Policy::default());
}

#[test]
fn every_key_is_documented() {
    let all = serde_json::to_value(policy(MONOREPO)).unwrap();
    for key in
        [&all, &all["reviewers"][0], &all["rules"][0]].into_iter().flat_map(|table| table.as_object().unwrap().keys())
    {
        assert!([format!("| `{key}` |"), format!("\n{key} = ")].iter().any(|row| POLICY_DOC.contains(row)), "{key}");
    }
}

#[test]
fn a_stored_policy_reads_back() {
    for read in [policy(FIVE_REVIEWERS), policy(MONOREPO)] {
        assert_eq!(serde_json::from_value::<Policy>(serde_json::to_value(&read).unwrap()).unwrap(), read);
    }
    assert_ne!(policy("exempt = ['a']"), policy("exempt = ['b']"));
}

#[test]
fn five_reviewers_can_lose_one_answer_unless_it_is_securitys() {
    let panel = policy(FIVE_REVIEWERS).panel();
    assert_eq!(panel.len(), 5);
    assert!(
        panel.iter().all(|reviewer| reviewer.paths.matches("README.md")
            || reviewer.ready_role().is_none_or(|role| role == Role::Code))
    );
    let without = |lost: &[&str]| {
        let mut facts = answered([]);
        for name in panel.iter().map(|reviewer| &reviewer.name) {
            let reply = if lost.contains(&name.as_str()) { missing() } else { go() };
            facts.ballots.push(gavel_verdict::Ballot { id: name.clone(), reviewer: name.clone(), model: None, reply });
        }
        facts.parts[0].reading =
            gavel_verdict::Reading::Routed(panel.iter().map(|reviewer| reviewer.name.clone()).collect());
        verdict(&facts, FIVE_REVIEWERS)
    };
    assert_eq!(
        [without(&[]), without(&["qa"]), without(&["security"]), without(&["qa", "code"])],
        [MERGE, MERGE, RETRY, RETRY]
    );
}

#[test]
fn the_monorepo_is_strict_on_payments_and_on_release_branches() {
    let read = policy(MONOREPO);
    let at = |path, branch| read.threshold_for(&strings(&[path]), branch);
    assert_eq!([at("apps/web/a.ts", "main"), at("tools/a.py", "main")], [Severity::Medium, Severity::High]);
    assert_eq!([at("services/payments/a.rs", "main"), at("tools/a.py", "release/2")], [Severity::Low; 2]);
    assert!(read.branches.matches("release/2") && read.exempt.matches("apps/web/a.snap"));
    let payments = with(answered([go(), go()]), |facts| facts.parts[0].names = strings(&["services/payments/a.rs"]));
    assert_eq!([verdict(&payments, MONOREPO), verdict(&answered([go()]), MONOREPO)], [HUMAN, MERGE]);
}
