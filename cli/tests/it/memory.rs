//! What the command remembers between reviews, across branches, selections and checkouts.

use std::process::Child;

use gavel_fakes::model::Reply;
use serde_json::{Value, json};

use crate::world::*;

const CALL: &str = "print(add_up(1, 2))";
const REWRITTEN: &str = "def total(a, b):\n    first = a\n    second = -b\n    return first + second\n";

/// The reviewer reports nothing, and says this of whatever it is asked about.
fn replies(world: &World, status: &'static str, path: &'static str, quote: &'static str) {
    world.model.script(move |call| {
        let reply = |asked: &Value| json!({ "id": asked["id"], "status": status, "path": path, "quote": quote });
        let mut answer = approval([]);
        answer["earlier_findings"] = questions(call).iter().map(reply).collect();
        Reply::json(answer)
    });
}

/// The reviewer reports these whatever it is shown, and answers no question.
fn reports(world: &World, findings: impl IntoIterator<Item = Value>) {
    let answer = approval(findings);
    world.model.script(move |call| if call.structured { Reply::json(answer.clone()) } else { Reply::default() });
}

/// The bug is in the working tree, and the reviewer says nothing more from then on.
fn blocked() -> World {
    let world = World::with_repository(&[("sum.py", GOOD)]);
    world.finds_the_bug("high");
    world.write("sum.py", BAD);
    world.run("review").exits(1);
    reports(&world, []);
    world
}

fn merge_into_main(world: &World, how: &str) {
    for words in ["checkout -q main", &format!("merge -q {how} topic"), "commit -q --allow-empty -m Merge"] {
        world.git(words);
    }
    world.git("checkout -q -B topic main");
}

fn judge_calls(world: &World) -> usize {
    world.review_calls().iter().filter(|call| call.user.contains("<reason-")).count()
}

#[test]
fn a_caller_is_read_again_when_the_rename_that_it_needs_is_reverted() {
    let world = World::with_repository(&[("sum.py", GOOD)]);
    world.model.script(|call| {
        let is_broken = call.user.contains(CALL) && !call.user.contains("| def add_up(");
        Reply::json(approval(is_broken.then(|| finding("high", "app.py", CALL))))
    });
    world.write("sum.py", GOOD.replace("total", "add_up"));
    world.write("app.py", format!("{CALL}\n"));
    world.run("review").exits(0);

    world.write("sum.py", GOOD);
    world.run("review").exits(1).prints(CALL);
}

#[test]
fn a_note_that_says_the_bug_is_fixed_clears_nothing_and_the_report_says_why() {
    let world = blocked();
    replies(&world, "fixed", "NOTES.md", "");
    world.write("NOTES.md", "It is right.\n");
    world.run("review").exits(1).prints(BUG).prints("called it fixed in NOTES.md");
}

#[test]
fn a_rewritten_blocker_that_is_still_open_outlasts_a_stash_a_rename_and_every_selection() {
    let world = blocked();
    replies(&world, "open", "sum.py", "second = -b");
    world.write("sum.py", REWRITTEN);
    world.run("review").exits(1).prints("second = -b");
    let calls = world.review_calls().len();

    world.git("stash -q");
    world.run("review").exits(0);
    world.git("stash pop -q");
    world.run("review").exits(1);
    world.commit(&[]);
    world.git("branch -m renamed");
    for words in ["review", "review --head HEAD", "review --commit HEAD", "review sum.py"] {
        world.run(words).exits(1).prints("second = -b");
    }
    world.run("review --base HEAD").exits(0);
    world.run("review").exits(1);
    assert_eq!(world.review_calls().len(), calls);
}

#[test]
fn a_broken_caller_outlasts_another_edit_and_a_rename_of_the_branch() {
    let world = World::with_repository(&[("sum.py", GOOD), ("app.py", "print(total(1, 2))\n")]);
    world.model.script(|call| {
        let mut broken = finding("high", "app.py", "print(total(1, 2))");
        (broken["edit_path"], broken["edit_quote"]) = ("sum.py".into(), "def add_up(a, b):".into());
        let mut answer = approval(call.user.contains("<served-").then_some(broken));
        answer["look_ups"] = json!(Vec::from_iter(
            (!call.user.contains("<served-")).then(|| json!({ "kind": "read", "path": "app.py" }))
        ));
        Reply::json(answer)
    });
    world.commit(&[("sum.py", &GOOD.replace("total", "add_up"))]);
    world.run("review").exits(1);

    reports(&world, []);
    world.commit(&[("sum.py", &GOOD.replace("total", "add_both"))]);
    world.git("branch -m renamed");
    world.run("review").exits(1).prints("app.py");
}

#[test]
fn a_critical_finding_on_one_commit_blocks_the_branch_that_had_only_a_low_one_there() {
    let world = World::with_repository(&[("sum.py", GOOD), (".github/gavel.toml", "threshold = 'medium'\n")]);
    world.commit(&[("other.py", "LIMIT = 3\n")]);
    world.commit(&[("sum.py", BAD)]);
    world.finds_the_bug("low");
    world.run("review").exits(0);
    world.finds_the_bug("critical");
    world.run("review --commit HEAD").exits(1);

    reports(&world, []);
    world.run("review").exits(1);
}

#[test]
fn one_line_at_fault_in_two_places_is_two_findings_with_a_ruling_each() {
    const GUARD: &str = "assert amount >= discount";
    let function = |name: &str| format!("def {name}(a, b):\n    log('{name}')\n    {BUG}\n\n\n\n\n");
    let world = World::with_repository(&[("guard.py", &format!("{GUARD}\n"))]);
    let at = |line: u32| {
        let mut finding = finding("medium", "sum.py", BUG);
        finding["line"] = line.into();
        finding
    };
    reports(&world, [at(3), at(10)]);
    world.commit(&[("sum.py", &(function("net") + &function("gross")))]);
    world.run("review").exits(1);
    for (id, ruling) in [("F1", "stands"), ("F2", "refuted")] {
        world.model.script(move |_| Reply::json(json!({ "ruling": ruling, "path": "guard.py", "quote": GUARD })));
        world.run(&format!("dispute {id} guarded")).exits(1);
    }

    reports(&world, []);
    world.commit(&[("sum.py", &(function("net") + &function("gross") + "LIMIT = 3\n"))]);
    world.git("branch -m renamed");
    let report = world.run("review --json").exits(1).json();
    let shown = |at: usize| json!([report["findings"][at]["status"], report["findings"][at]["line"]]);
    assert_eq!([shown(0), shown(1)], [json!(["blocking", 3]), json!(["withdrawn", 10])]);
}

#[test]
fn a_blocker_follows_its_file_to_a_new_name_on_a_new_branch_and_by_path() {
    let padding = "LIMIT = 3\n".repeat(20);
    let world = World::with_repository(&[("sum.py", &(GOOD.to_owned() + &padding))]);
    world.finds_the_bug("high");
    world.write("sum.py", BAD.to_owned() + &padding);
    world.run("review").exits(1);

    reports(&world, []);
    world.git("checkout -q -b other");
    world.git("mv sum.py maths.py");
    world.run("review maths.py").exits(1).prints("maths.py:2");
    world.run("review").exits(1).prints("maths.py:2");
}

#[test]
fn a_checkout_that_is_moved_keeps_its_blockers() {
    let world = blocked();
    let (from, to) = (world.path(""), world.path("../moved"));
    let to = from.parent().unwrap().join(to.file_name().unwrap());
    std::fs::rename(&from, &to).unwrap();
    world.gavel("review").current_dir(to).ran().exits(1).prints(BUG);
}

#[test]
fn a_waived_finding_does_not_cover_another_fault_on_its_line() {
    let world = blocked();
    world.run("waive F1 meant").exits(0);
    let mut crash = finding("high", "sum.py", BUG);
    crash["description"] = "It crashes now.".into();
    reports(&world, [crash]);
    world.write("other.py", "total(None, 1)\n");
    world.run("review").exits(1).prints("It crashes now.");
}

#[test]
fn a_finding_whose_work_has_merged_blocks_neither_its_branch_nor_a_stranger() {
    for (how, is_waived) in [("--no-ff", true), ("--squash", true), ("--no-ff", false), ("--squash", false)] {
        let world = blocked();
        if is_waived {
            world.run("waive F1 meant").exits(0);
        } else {
            replies(&world, "fixed", "helper.py", "");
            world.write("helper.py", "def negated(b):\n    return -b\n");
            world.run("review").exits(0);
        }
        world.commit(&[]);
        merge_into_main(&world, how);
        reports(&world, []);

        world.write("other.py", format!("def net(a, b):\n    {BUG}\n"));
        world.run("review").exits(0);
        world.git("checkout -q -b stranger");
        world.write("sum.py", format!("{BAD}\n\n\n\n\ndef net(a, b):\n    {BUG}\n"));
        world.run("review").exits(0);
        assert!(world.review_calls().iter().rev().take(2).all(|call| questions(call).is_empty()));
    }
}

#[test]
fn a_line_of_a_reverted_blocker_blocks_nobody_who_adds_it_elsewhere() {
    let world = World::with_repository(&[("sum.py", GOOD)]);
    reports(&world, [finding("high", "sum.py", "log(a)\n    return None")]);
    world.write("sum.py", format!("{GOOD}    log(a)\n    return None\n"));
    world.run("review").exits(1);

    replies(&world, "fixed", "sum.py", "");
    world.write("sum.py", GOOD);
    world.write("other.py", "def nothing():\n    return None\n");
    world.run("review").exits(0);

    reports(&world, []);
    world.git("checkout -q -b stranger");
    world.write("other.py", "def idle():\n    return None\n");
    world.run("review").exits(0);
}

#[test]
fn two_detached_heads_from_one_base_each_have_their_own_findings() {
    let world = World::with_repository(&[("sum.py", GOOD)]);
    world.finds_the_bug("high");
    for (content, code) in [(BAD, 1), (&*GOOD.replace("a + b", "b + a"), 0)] {
        world.git("checkout -q --detach main");
        world.commit(&[("sum.py", content)]);
        let report = world.run("review --json").exits(code).json();
        assert_eq!(report["findings"].as_array().unwrap().len(), code as usize);
    }
}

#[test]
fn a_waiver_or_a_lost_dispute_under_staged_holds_for_the_commit_and_the_branch() {
    for (act, code) in [("waive F1 meant", 0), ("dispute F1 meant", 1)] {
        let world = World::with_repository(&[("limits.py", "LIMIT = 3\n")]);
        world.commit(&[("sum.py", GOOD)]);
        world.model.script(|call| match call.user.contains("<reason-") {
            true => Reply::json(json!({ "ruling": "stands" })),
            false => Reply::json(approval([finding("medium", "sum.py", BUG)])),
        });
        world.write("sum.py", BAD);
        world.git("add sum.py");
        world.run("review --staged").exits(1);
        world.run(act).exits(code);

        world.commit(&[]);
        for words in ["review", "review --commit HEAD"] {
            world.run(words).exits(code);
            if code == 1 {
                world.run(act).exits(1);
            }
        }
        assert_eq!(judge_calls(&world), code as usize);
    }
}

#[test]
fn twenty_identical_reviews_at_once_make_one_call() {
    let world = World::with_repository(&[("sum.py", GOOD), (".github/gavel.toml", "summary = false\n")]);
    world.model.script(|_| {
        std::thread::sleep(std::time::Duration::from_millis(500));
        Reply::json(approval([finding("high", "sum.py", BUG)]))
    });
    world.write("sum.py", BAD);
    let reviews: Vec<Child> = (0..20).map(|_| world.gavel("review").spawn().unwrap()).collect();
    reviews.into_iter().for_each(|review| drop(Ran::of(review).exits(1)));
    assert_eq!(world.review_calls().len(), 1);
}

#[test]
fn a_file_that_a_review_of_some_paths_left_out_can_mend_what_it_found() {
    let world = World::with_repository(&[("sum.py", GOOD)]);
    world.write("sum.py", BAD);
    world.write("negate.py", "b = -b\n");
    world.finds_the_bug("high");
    world.run("review sum.py").exits(1);
    replies(&world, "fixed", "negate.py", "");
    world.run("review").exits(0);
}

#[test]
fn a_fix_counts_when_the_reviewer_names_the_helper_that_the_mended_line_calls() {
    let world = blocked();
    world.write("sum.py", "def total(a, b):\n    return add(a, b)\n");
    replies(&world, "fixed", "helpers.py", "");
    world.run("review").exits(0).prints("Fixed");
}

#[test]
fn a_blocker_that_its_reviewer_passes_over_says_so() {
    let world = blocked();
    world.write("sum.py", REWRITTEN);
    world.run("review").exits(1).prints("was asked whether this version fixes it, and did not say");
}

#[test]
fn an_objection_to_a_resembling_line_with_a_wrong_quote_is_no_pass() {
    let world = blocked();
    world.git("checkout -q -b other");
    world.write("sum.py", BAD.replace("total", "difference"));
    let mut answer = approval([]);
    (answer["verdict"], answer["earlier_findings"]) =
        (json!("request_changes"), json!([{ "id": "F1", "status": "open" }]));
    world.model.script(move |_| Reply::json(answer.clone()));
    world.run("review").exits(3);
}

#[test]
fn findings_on_one_line_from_different_rounds_keep_apart_on_a_new_branch() {
    let world = blocked();
    world.run("waive F1 intended").exits(0);
    let mut graver = finding("high", "sum.py", BUG);
    graver["description"] = "It now crashes.".into();
    reports(&world, [graver]);
    world.write("other.py", "b = None\n");
    world.run("review").exits(1);

    world.git("branch -m renamed");
    let report = world.run("review --json").exits(1).json();
    assert_eq!([&report["findings"][0]["status"], &report["findings"][1]["status"]], ["blocking", "waived"]);
}
