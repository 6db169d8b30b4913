//! `eval --history`, on a history whose bad changes are known by construction.

use gavel_fakes::model::Reply;
use insta::assert_snapshot;
use regex::Regex;
use serde_json::{Value, json};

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

/// Rewrites line 10 of `NAME.py`.
fn mend(world: &World, message: &str, name: &str) -> String {
    commit(world, message, &[(&format!("{name}.py"), &steps(name).replace("(10)", "(ten)"))])
}

fn add(world: &World, message: &str, name: &str) -> String {
    commit(world, message, &[(&format!("{name}.py"), &steps(name))])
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
        &format!("Fix c\n\nFixes: {} (\"Add c\")", &c[..12]),
        &[("c.py", &fixed("c")), ("moved.py", &(header.clone() + &steps("a")))],
    );
    commit(&world, "Fix b\n\nThis was introduced\nin #7.", &[("b.py", &fixed("b")), ("AGENTS.md", "b(10) is wrong.")]);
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
    let search = json!({"look_ups": [{"kind": "search", "text": "b("}], "findings": [], "verdict": "abstain"});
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
fn issues_other_repositories_reverts_of_reverts_and_slips_within_a_branch_blame_nothing() {
    let world = on_main();
    let reverted = add(&world, "Add a", "a");
    add(&world, "Add b (#2)", "b");
    add(&world, "Add c (#3)", "c");
    let revert = mend(&world, &format!("Revert \"Add a\"\n\nThis reverts commit {reverted}. It crashes."), "a");
    add(&world, &format!("Add a again\n\nThis reverts commit {revert}. The crash was elsewhere."), "a");
    mend(&world, "Revert \"Add b (#2)\" (#4)\n\nIt leaks.", "b");
    mend(&world, "Mend c\n\nFixes: #3, a regression from other/project#3. Add a regression test for #3.", "c");
    world.git("checkout -q -b side");
    let slip = add(&world, "Add f", "f");
    mend(&world, &format!("Mend f, broken by {slip}"), "f");
    world.git("checkout -q main");
    world.write("../message", "Merge pull request #9 from acme/side");
    world.git("merge -q --no-ff -F ../message side");
    add(&world, "Mend what was broken by PR #9", "f");

    let results = world.run(&format!("{TRIAL} --json")).exits(0).json();
    assert_eq!(subjects(&results, true), ["Add a", "Add b (#2)", "Merge pull request #9 from acme/side"]);
}

#[test]
fn a_change_is_bad_only_if_a_message_names_its_fault() {
    let messages = [
        (true, "Accept -1 again\n\nRegression from ID"),
        (true, "Fix the count\n\nIntroduced in ID."),
        (true, "Check the size\n\nIt was unchecked. The crash was introduced in ID."),
        (true, "Revert \"Cache it\"\n\nThis reverts commit ID.\n\nThe key was wrong."),
        (true, "fix(css): resolve relative paths, reverts ID"),
        (false, "Revert \"Fix a crash\"\n\nThis reverts commit ID."),
        (false, "Revert ID\n\nThat fix is no longer needed."),
        (false, "Revert \"Fix a regression from ID\""),
        (false, "fix: revert ID\n\nSee https://example.com/issues/1. Fixes #2"),
        (false, "Revert 0123abcd, which crashes\n\nAlso revert ID, or it would not apply."),
        (false, "Simplify the callers\n\nFixes: ID"),
        (false, "Fix a spelling\n\nThe macro was introduced in ID."),
        (false, "Remove debug code\n\nIntroduced in ID. Not used these days."),
        (false, "Log it all\n\nThe filter was introduced in ID to work around a bug."),
    ];
    let world = on_main();
    for (index, (_, message)) in messages.iter().enumerate() {
        let name = format!("f{index}");
        let id = add(&world, &format!("Add {index:02}"), &name);
        mend(&world, &message.replace("ID", &id), &name);
    }
    let results = world.run(&format!("{TRIAL} --json")).exits(0).json();
    let bad = (0..messages.len()).filter(|index| messages[*index].0).map(|index| format!("Add {index:02}"));
    assert_eq!(subjects(&results, true), Vec::from_iter(bad));
    assert!(!subjects(&results, false).contains(&"Add 05"), "a reverted change is not ordinary either");
}

#[test]
fn a_change_whose_fix_edits_none_of_its_source_is_not_drawn() {
    let world = on_main();
    commit(&world, "Start", &[(".github/gavel.toml", "exempt = ['/vendor/']"), ("far.py", &steps("far"))]);
    let blame = |id: String| format!("A regression from {id}");
    let real = add(&world, "Add a", "a");
    commit(&world, &blame(real.clone()), &[("tests/test_a.py", "test()\n")]);
    mend(&world, &blame(real), "a");
    let documented = commit(&world, "Add b", &[("b.py", &steps("b")), ("NEWS.md", "b\n")]);
    commit(&world, &blame(documented), &[("NEWS.md", "No b\n")]);
    for name in ["tests/c", "vendor/d", ".ci/e"] {
        let id = commit(&world, "Add more", &[(&format!("{name}.py"), &steps(name)), ("more.py", name)]);
        mend(&world, &blame(id), name);
    }
    let far = commit(&world, "Edit the end", &[("far.py", &(steps("far") + "end()\n"))]);
    commit(&world, &blame(far), &[("far.py", &(steps("far").replace("(10)", "(ten)") + "end()\n"))]);
    script(&world);

    let ran = world.run(&format!("{TRIAL} --limit 1")).exits(0).tells("5 blamed changes can't be scored");
    ran.prints("Add a: caught, high");
}

#[test]
fn a_line_that_was_reformatted_before_its_fix_is_still_at_the_fix() {
    let world = on_main();
    let id = add(&world, "Add a", "a");
    let moved = |text: &str| steps("a").replace("a(2)\na(3)\n", "").replace("a(10)\n", text);
    commit(&world, "Format", &[("a.py", &moved("a(\n    10,\n)\n"))]);
    commit(&world, &format!("A regression from {id}"), &[("a.py", &moved("a(\n    11,\n)\n"))]);
    script(&world);
    world.run(&format!("{TRIAL} --slack 0")).exits(0).prints("Add a: caught, high");
}

#[test]
fn each_call_of_a_trial_is_billed_once() {
    let world = history();
    let prices = r#"{"openai/scripted": {"input": 1, "output": 10}}"#;
    let trial = || world.gavel(&format!("{TRIAL} --json")).env("GAVEL_PRICES", prices).ran().exits(0).json();
    let dollars = trial()["dollars"].as_f64().unwrap();
    trial();

    let bill = world.run("usage --json").json();
    assert_eq!((&bill["lines"][0]["repository"], &bill["total"]["calls"]), (&json!("widgets (eval)"), &json!(5)));
    assert_eq!(bill["total"]["dollars"], format!("{dollars:.6}"));
}

#[test]
fn a_repository_with_no_history_says_so() {
    on_main().run(TRIAL).exits(2).tells("no past change");
    World::new().run(TRIAL).exits(2).tells("not in a git repository");
}

#[test]
fn a_change_that_the_very_next_commit_reverts_is_caught_at_its_lines() {
    let world = on_main();
    let id = add(&world, "Add a", "a");
    world.git("revert --no-commit HEAD");
    commit(&world, &format!("Revert {id}, which hangs"), &[]);
    script(&world);
    world.run(TRIAL).exits(0).prints("Add a: caught, high");
}

#[test]
fn a_blame_needs_a_fault_may_name_several_and_is_shown_masked() {
    let world = on_main();
    let token = format!("ghp_{}", "aB3dE6gH9".repeat(4));
    let first = format!("Add a revert button with {token} (#1)");
    for (subject, name) in [(first.as_str(), "a"), ("Add (#2)", "b"), ("Add (#3)", "c"), ("Add (#4)", "d")] {
        add(&world, subject, name);
    }
    commit(&world, "Fix a crash introduced in #1, #2 and #3", &[("a.py", ""), ("b.py", ""), ("c.py", "")]);
    mend(&world, "Use the helper introduced in #4", "d");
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
