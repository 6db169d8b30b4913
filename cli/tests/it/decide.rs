//! `decide` and `demo`, which need no model, network or state.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::world::{BUG, DIFF, Runs, World, approval, finding};

fn with_answers<const N: usize>(answers: [(&str, Value); N]) -> World {
    let world = World::new();
    answers.iter().for_each(|(path, answer)| world.write(path, answer.to_string()));
    world
}

fn names(report: &Value) -> Vec<&str> {
    report["reviewers"].as_array().unwrap().iter().map(|reviewer| reviewer["name"].as_str().unwrap()).collect()
}

#[test]
fn the_demo_overrules_a_recorded_approval() {
    let world = World::new();
    assert_snapshot!(
        world.gavel("demo").env_remove("GAVEL_MODEL").env("BLOCKING_SEVERITY_THRESHOLD", "critical").ran()
    );
    assert_eq!(world.run("demo --json").exits(0).tells("recorded").json()["reviewers"][0]["overruled"], true);
    assert!(world.model.calls().is_empty() && !world.state().exists());
}

#[test]
fn every_shape_is_one_reviewer() {
    let style = json!({"severity": "LOW", "category": "out-of-scope", "inScope": false, "description": "Old style."});
    let world = with_answers([
        ("code.json", approval([finding("high", "sum.py", BUG)])),
        ("report.json", json!({"verdict": "REQUEST_CHANGES", "findings": [style]})),
        ("qa.json", json!({"verdict": "PASS", "findings": []})),
        ("vote.json", json!({"state": "NO-GO", "confidence": 0.8, "blocking_findings": ["No test."]})),
    ]);
    assert_snapshot!(world.run("decide code.json report.json qa.json vote.json"));
    world.run("decide report.json qa.json").exits(0);
    assert!(world.model.calls().is_empty() && !world.state().exists());
}

#[test]
fn bad_content_is_a_discarded_vote_and_a_missing_file_is_a_wrong_call() {
    let world = with_answers([("good.json", approval([]))]);
    world.write("empty.json", "");
    world.write("prose.txt", "I approve.\nAPPROVE");
    world.write("latin.json", b"{\"summary\": \"caf\xe9\"}");
    assert_snapshot!(world.run("decide good.json empty.json prose.txt latin.json"));

    world.write("one.toml", "quorum = 1");
    let report = world.run("decide good.json prose.txt --config one.toml --json").exits(0).json();
    assert_eq!(report["discarded"][0]["text"], "I approve.\nAPPROVE");
    world.run("decide good.json absent.json").exits(2).tells("absent.json can't be read");
    world.run("decide").exits(2);
}

#[test]
fn a_file_counts_once_and_namesakes_count_apart() {
    let world = with_answers([("a/code.json", approval([])), ("b/code.json", approval([]))]);
    world.write("two.toml", "quorum = 2");
    let twice = world.run("decide a/code.json ./a/code.json b/../a/code.json --config two.toml --json").exits(3);
    assert_eq!(names(&twice.json()), ["code"]);
    let both =
        world.gavel("decide b/code.json a/code.json - - --config two.toml --json").fed(&approval([]).to_string());
    assert_eq!(names(&both.exits(0).json()), ["a/code.json", "b/code.json", "stdin"]);
    world.gavel("decide - --diff -").fed(DIFF).exits(2);
}

#[test]
fn the_order_of_the_files_changes_nothing_and_alike_findings_share_an_id() {
    let world = with_answers([
        ("a.json", approval([finding("low", "z.py", "x"), finding("low", "sum.py", BUG)])),
        ("b.json", approval([finding("high", "sum.py", &BUG.replace(' ', ""))])),
    ]);
    let report = world.run("decide a.json b.json --json").exits(1).json();
    assert_eq!(report, world.run("decide b.json a.json --json").json());
    assert_eq!(report["findings"].as_array().unwrap().len(), 2);
    assert_eq!(report["findings"][0]["reviewers"], json!(["a", "b"]));
}

#[test]
fn a_required_reviewer_needs_a_file_unless_the_diff_shows_none_of_its_paths() {
    let world = with_answers([("code.json", approval([])), ("Security.json", approval([]))]);
    let panel = "quorum = 1\n[[reviewers]]\nname = 'security'\nrequired = true\n";
    world.write("always.toml", panel);
    world.write("auth.toml", format!("{panel}paths = ['auth/**']"));
    world.run("decide code.json --config always.toml").exits(3).prints("no file is named after it");
    world.run("decide code.json Security.json --config always.toml").exits(0);
    world.run("decide code.json --config auth.toml").exits(3);
    world.gavel("decide code.json --config auth.toml --diff -").fed(DIFF).exits(0);
    world.gavel("decide code.json --config auth.toml --diff -").fed(&DIFF.replace("sum.py", "auth/sum.py")).exits(3);
}

#[test]
fn quotes_are_checked_only_against_a_diff() {
    let world = with_answers([
        ("true.json", approval([finding("high", "sum.py", BUG)])),
        ("invented.json", approval([finding("high", "sum.py", "return a * b")])),
        ("vote.json", json!({"state": "GO", "confidence": 1, "blocking_findings": ["Wrong."]})),
    ]);
    world.write("bug.diff", DIFF);
    world.run("decide invented.json").exits(1);
    world.run("decide invented.json --diff bug.diff").exits(3).prints("its quote is not in that file");
    world.run("decide true.json --diff bug.diff").exits(1).prints("sum.py:2");
    world.run("decide vote.json --diff bug.diff").exits(1);
    world.run("decide true.json --diff true.json").exits(2).tells("not a unified diff");
}

#[test]
fn a_citation_must_be_in_the_working_directorys_docs() {
    let mut cited = finding("high", "lib/sum.py", BUG);
    cited["cited_principle"] = "lib/AGENTS.md#add-carefully".into();
    let world = with_answers([("code.json", approval([cited]))]);
    world.run("decide code.json").exits(3).prints("it cites no real principle");
    world.write("lib/AGENTS.md", "## Add carefully\n");
    world.run("decide code.json").exits(1);
}

#[test]
fn the_default_branchs_policy_comes_before_the_operators_threshold() {
    let answer = approval([finding("medium", "sum.py", BUG)]).to_string();
    let decide =
        |world: &World, threshold| world.gavel("decide -").env("BLOCKING_SEVERITY_THRESHOLD", threshold).fed(&answer);
    decide(&World::new(), "high").exits(0);
    decide(&World::new(), "hihg").exits(2).tells("BLOCKING_SEVERITY_THRESHOLD");

    let world = World::with_repository(&[(".github/gavel.toml", "threshold = 'medium'")]);
    assert_eq!(decide(&world, "high").exits(1).stderr, "");
    world.write(".github/gavel.toml", "threshold = 'critical'");
    decide(&world, "high").exits(1).tells("is not used");
}

#[test]
fn an_earlier_finding_that_is_held_open_blocks() {
    for verdict in ["approve", "request_changes"] {
        let answer = json!({"verdict": verdict, "findings": [], "earlier_findings": [{"id": "F4", "status": "open"}]});
        let report = with_answers([("code.json", answer)]).run("decide code.json --json").exits(1).json();
        assert_eq!(report["findings"][0]["description"], "Its earlier F4 is still open.");
    }
}
