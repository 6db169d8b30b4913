//! `eval`, with reviewers whose accuracy is known by construction.

use gavel_fakes::model::Reply;
use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::world::{Runs, World, approval, finding};

const EVAL: &str = "eval ../labels --clones ..";

/// Ten changes. Each adds a file of 40 lines; the first six have faults on lines 10 and 30, and all have a rejected
/// comment on line 20.
fn labelled() -> World {
    let world = World::with_repository(&[]);
    for case in 0..10 {
        let (base, path) = (world.git("rev-parse HEAD"), format!("case{case}.py"));
        let head = world.commit(&[(&path, &(1..=40).map(|line| format!("step({line})\n")).collect::<String>())]);
        let label = |line| json!({"path": path, "side": "right", "from_line": line, "to_line": line, "text": "x"});
        let accepted = if case < 6 { vec![label(10), label(30)] } else { Vec::new() };
        let labels = json!({
            "repo": "acme/widgets", "merge_base_sha": base, "head_sha": head, "accepted": accepted, "rejected": [label(20)],
        });
        world.write(&format!("../labels/case{case}.json"), labels.to_string());
    }
    world
}

/// For each case, the severity and line of each finding. Line 99 does not exist.
fn script(world: &World, findings: fn(usize) -> Vec<(&'static str, u32)>) {
    world.model.script(move |call| {
        let case = (0..10).find(|case| call.user.contains(&format!("case{case}.py"))).unwrap();
        let found = findings(case).into_iter();
        let found =
            found.map(|(severity, line)| finding(severity, &format!("case{case}.py"), &format!("step({line})")));
        Reply::json(approval(found)).prompt_tokens(10_000 * (case as u64 + 1))
    });
}

fn middling(case: usize) -> Vec<(&'static str, u32)> {
    match case {
        0 | 1 => vec![("high", 10), ("high", 33)],
        2 => vec![("high", 10), ("high", 11), ("high", 34)],
        3 => vec![("low", 30)],
        6 => vec![("high", 20)],
        7 => vec![("high", 99)],
        _ => Vec::new(),
    }
}

fn counts(share: &Value) -> (u64, u64) {
    (share["count"].as_u64().unwrap(), share["of"].as_u64().unwrap())
}

#[test]
fn a_reviewer_of_known_accuracy_gets_its_figures() {
    let world = labelled();
    script(&world, middling);
    world.write("../medium.toml", "threshold = 'medium'");
    let scores = world.run(&format!("{EVAL} --config ../medium.toml --json")).exits(0).json();
    for (pointer, expected) in [
        ("/blocking/precision", (6, 8)),
        ("/blocking/recall", (5, 12)),
        ("/blocking/at_rejected", (1, 8)),
        ("/all/precision", (7, 10)),
        ("/all/recall", (6, 12)),
        ("/bad_approved", (3, 6)),
        ("/clean_blocked", (1, 4)),
        ("/held", (1, 10)),
        ("/incomplete", (0, 10)),
        ("/overruled", (5, 10)),
        ("/unverified", (1, 10)),
    ] {
        assert_eq!(counts(scores.pointer(pointer).unwrap()), expected, "{pointer}");
    }
    // Wilson's interval for 1 in 10, as tables give it.
    let interval = ["low", "value", "high"].map(|key| format!("{:.4}", scores["held"][key].as_f64().unwrap()));
    assert_eq!(interval, ["0.0179", "0.1000", "0.4042"]);
    // The 12 labels are on six changes, so their interval is Wilson's for 2.5 in 6, not for 5 in 12.
    let interval = ["low", "high"].map(|key| format!("{:.2}", scores["blocking"]["recall"][key].as_f64().unwrap()));
    assert_eq!(interval, ["0.14", "0.76"]);
    assert_eq!(scores["dollars_per_change"], Value::Null);

    let exact = world.run(&format!("{EVAL} --slack 0 --json")).json();
    assert_eq!((counts(&exact["blocking"]["recall"]), counts(&exact["bad_approved"])), ((4, 12), (2, 6)));
    assert_eq!(world.run("runs --json").json()["runs"], json!([]));
    assert_eq!(world.run("usage --json").json()["total"]["calls"], world.model.calls().len());
}

#[test]
fn a_perfect_reviewer_scores_in_full_at_its_price() {
    let world = labelled();
    script(&world, |case| if case < 6 { vec![("high", 10), ("high", 30)] } else { Vec::new() });
    let prices = r#"{"openai/scripted": {"input": 1, "output": 0}}"#;
    let mut ran = world.gavel(EVAL).env("GAVEL_PRICES", prices).ran();
    ran.stdout = ran.stdout.lines().filter(|line| !line.contains("tokens")).map(|line| format!("{line}\n")).collect();
    assert_snapshot!(ran);
}

#[test]
fn a_model_that_never_answers_is_not_taken_for_a_precise_one() {
    let world = labelled();
    world.model.script(|_| Reply::status(400));
    let scores = world.run(&format!("{EVAL} --json")).exits(0).json();
    assert_eq!(scores["all"]["precision"], json!({"count": 0, "of": 0}));
    assert_eq!((counts(&scores["all"]["recall"]), counts(&scores["incomplete"])), ((0, 12), (10, 10)));
}

#[test]
fn a_missing_clone_or_commit_stops_it_before_any_call() {
    let world = labelled();
    world.run("eval ../labels --clones elsewhere").exits(2).tells("needs a clone of acme/widgets");
    let unfetched =
        json!({"repo": "acme/widgets", "merge_base_sha": "1".repeat(40), "head_sha": "HEAD", "accepted": []});
    world.write("../labels/last.json", unfetched.to_string());
    world.run(EVAL).exits(2).tells("fetch that commit");
    world.write("../labels/last.json", "{}");
    world.run(EVAL).exits(2).tells("last.json is not a label file");
    assert_eq!(world.model.calls(), []);
}
