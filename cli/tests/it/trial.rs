//! `eval --history`, on a history whose bad changes are known by construction.

use gavel_fakes::model::Reply;
use insta::assert_snapshot;
use regex::Regex;
use serde_json::Value;

use crate::world::{Runs, World, approval, finding};

const TRIAL: &str = "eval --history --yes";

fn steps(name: &str) -> String {
    (1..=40).map(|line| format!("{name}({line})\n")).collect()
}

fn commit(world: &World, message: &str, files: &[(&str, &str)]) -> String {
    files.iter().for_each(|(path, content)| world.write(path, content));
    world.write("../message", message);
    world.git("add --all");
    world.git("commit -q --allow-empty -F ../message");
    world.git("rev-parse HEAD")
}

fn on_main() -> World {
    let world = World::with_repository(&[]);
    world.git("checkout -q main");
    world
}

/// `a`, `b` and `c` are fixed on their line 10, after `a` has moved. `d` and `e` are ordinary.
fn history() -> World {
    let world = on_main();
    let fixed = |name| steps(name).replace("(10)", "(ten)");
    let a = commit(&world, "Add a", &[("a.py", &steps("a"))]);
    commit(&world, "Add b (#7)", &[("b.py", &steps("b"))]);
    let c = commit(&world, "Add c", &[("c.py", &steps("c"))]);
    commit(&world, "Add d", &[("d.py", &steps("d"))]);
    commit(&world, "Add e", &[("e.py", &steps("e"))]);
    let header = "# header\n".repeat(8);
    world.git("mv a.py moved.py");
    commit(
        &world,
        &format!("Mend c\n\nFixes: {} (\"Add c\")", &c[..12]),
        &[("c.py", &fixed("c")), ("moved.py", &(header.clone() + &steps("a")))],
    );
    commit(&world, "Mend b\n\nThis was introduced\nin #7.", &[("b.py", &fixed("b")), ("AGENTS.md", "b(10) is wrong.")]);
    commit(&world, &format!("Mend a, a regression from {}", &a[..8]), &[("moved.py", &(header + &fixed("a")))]);
    world
}

fn script(world: &World) {
    world.model.script(|call| {
        let all = [("high", "a", 10), ("low", "b", 12), ("critical", "c", 30), ("medium", "d", 1)];
        let shown = all.into_iter().filter(|(_, name, _)| call.user.contains(&format!("{name}(40)")));
        Reply::json(approval(
            shown.map(|(grade, name, line)| finding(grade, &format!("{name}.py"), &format!("{name}({line})"))),
        ))
    });
}

fn subjects(results: &Value, bad: bool) -> Vec<&str> {
    let changes = results["changes"].as_array().unwrap().iter().filter(|change| change["fix"].is_object() == bad);
    let mut subjects: Vec<_> = changes.map(|change| change["subject"].as_str().unwrap()).collect();
    subjects.sort();
    subjects
}

#[test]
fn a_bad_change_counts_only_if_a_finding_is_at_its_fix() {
    let world = history();
    script(&world);
    let results = world.run(&format!("{TRIAL} --json")).exits(0).json();
    assert_eq!(
        (subjects(&results, true), subjects(&results, false)),
        (vec!["Add a", "Add b (#7)", "Add c"], vec!["Add d", "Add e"])
    );
    let stopped =
        |kind| Vec::from_iter(results["thresholds"].as_array().unwrap().iter().map(|row| row[kind]["count"].clone()));
    assert_eq!(stopped("bad"), [2, 1, 1, 0]);
    assert_eq!(stopped("ordinary"), [1, 1, 0, 0]);
}

#[test]
fn each_change_is_listed_with_its_findings_beside_the_fix() {
    let world = history();
    script(&world);
    let printed = world.run(TRIAL).exits(0).stdout;
    // Ordinary changes are in the order of the draw, which depends on their ids.
    let bad = printed.split("Ordinary changes\n").next().unwrap();
    assert_snapshot!(Regex::new(r"[0-9a-f]{9} [\d-]{10}|\b[0-9a-f]{8}\b").unwrap().replace_all(bad, "[COMMIT]"));
}

#[test]
fn nothing_from_the_future_is_in_sight() {
    let world = history();
    let search =
        serde_json::json!({"look_ups": [{"kind": "search", "text": "b("}], "findings": [], "verdict": "abstain"});
    world
        .model
        .script(move |call| Reply::json(if call.user.contains("b(10)") { approval([]) } else { search.clone() }));
    world.run(TRIAL).exits(0);
    let prompts: Vec<_> = world.model.calls().into_iter().map(|call| call.system + &call.user).collect();
    assert!(prompts.iter().any(|prompt| prompt.contains("c(40)") && prompt.contains("b(10)")));
    assert!(prompts.iter().all(|prompt| !prompt.contains("(ten)") && !prompt.contains("is wrong.")));
}

#[test]
fn it_shows_the_cost_and_asks_first() {
    let world = history();
    let prices = r#"{"openai/scripted": {"input": 0, "output": 10}}"#;
    let ask = |answer| world.gavel("eval --history").env("GAVEL_PRICES", prices).fed(answer);
    for refusal in ["", "n\n", "\n"] {
        ask(refusal)
            .exits(2)
            .tells("3 later reverted or blamed, and 2 ordinary")
            .tells("$0.10 to $0.50")
            .tells("--yes");
    }
    assert_eq!(world.model.calls(), []);
    script(&world);
    ask("y\n").exits(0).tells("5 of 5");
}

#[test]
fn a_trial_that_was_cut_short_pays_only_for_the_rest() {
    let world = history();
    world.model.script(|call| if call.user.contains("e(40)") { Reply::status(400) } else { Reply::json(approval([])) });
    let results = world.run(&format!("{TRIAL} --json")).exits(0).json();
    assert_eq!(results["thresholds"][0]["ordinary"]["of"], 1);

    let before = world.model.calls().len();
    script(&world);
    world.run(TRIAL).exits(0).tells("1 call with");
    world.run("eval --history").exits(0).tells("None needs a new answer");
    assert_eq!(world.model.calls().len(), before + 1);
}

#[test]
fn reverts_blame_but_issues_other_repositories_and_slips_within_a_branch_do_not() {
    let world = on_main();
    let add = |name: &str, subject: &str| commit(&world, subject, &[(&format!("{name}.py"), &steps(name))]);
    let reverted = add("a", "Add a");
    add("b", "Add b (#2)");
    add("c", "Add c (#3)");
    world.git(&format!("revert --no-edit {reverted}"));
    world.git("revert --no-edit HEAD");
    add("d", "Revert \"Add b (#2)\" (#4)");
    add("e", "Add e\n\nFixes: #3, a regression from other/project#3. Add a regression test for #3.");
    world.git("checkout -q -b side");
    let slip = add("f", "Add f");
    add("g", &format!("Add g\n\nThis reverts commit {slip}."));
    world.git("checkout -q main");
    world.write("../message", "Merge pull request #9 from acme/side");
    world.git("merge -q --no-ff -F ../message side");
    add("h", "Mend what was broken by PR #9");
    world.model.script(|_| Reply::json(approval([])));

    let results = world.run(&format!("{TRIAL} --json")).exits(0).json();
    assert_eq!(subjects(&results, true), ["Add a", "Add b (#2)", "Merge pull request #9 from acme/side"]);
}

#[test]
fn a_repository_with_no_history_says_so() {
    on_main().run(TRIAL).exits(2).tells("no past change");
    World::new().run(TRIAL).exits(2).tells("not in a git repository");
}

#[test]
fn a_change_that_the_very_next_commit_reverts_is_caught_at_its_lines() {
    let world = on_main();
    commit(&world, "Add a", &[("a.py", &steps("a"))]);
    world.git("revert --no-edit HEAD");
    script(&world);
    world.run(TRIAL).exits(0).prints("Add a: caught, high");
}

#[test]
fn a_blame_needs_a_fault_may_name_several_and_is_shown_masked() {
    let world = on_main();
    let token = format!("ghp_{}", "aB3dE6gH9".repeat(4));
    let first = format!("Add a revert button with {token} (#1)");
    let later = ["Fix a crash introduced in #1, #2 and #3", "Use the helper introduced in #4"];
    for (index, subject) in [&first, "Add (#2)", "Add (#3)", "Add (#4)"].iter().chain(&later).enumerate() {
        commit(&world, subject, &[(&format!("{index}.py"), &steps(&format!("f{index}")))]);
    }
    let results = world.run(&format!("{TRIAL} --json")).exits(0).json();
    assert_eq!(subjects(&results, true), ["Add (#2)", "Add (#3)", "Add a revert button with [masked] (#1)"]);
}

#[test]
fn a_trial_that_read_nothing_says_why_and_keeps_no_unusable_answer() {
    let world = history();
    world.model.script(|_| Reply::text("not an answer"));
    world.run(TRIAL).exits(2).tells("no change was fully read").tells("JSON");
    script(&world);
    world.run(TRIAL).exits(0).prints("Add a: caught, high");
}

#[test]
fn jobs_limits_the_calls_of_all_changes_together() {
    let (world, delay) = (history(), std::time::Duration::from_millis(400));
    world.model.script(move |_| Reply::json(approval([])).delay(delay));
    let started = std::time::Instant::now();
    world.run(&format!("{TRIAL} --jobs 1")).exits(0);
    assert!(started.elapsed() >= delay * 5);
}
