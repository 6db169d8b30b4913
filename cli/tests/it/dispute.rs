//! `gavel dispute`, as a coding agent would use it.

use gavel_fakes::model::Reply;
use serde_json::json;

use crate::world::{BAD, BUG, DIFF, GOOD, Runs, World, approval, finding};

const PROOF: &str = "print(total(price, -discount))";
const DISPUTE: &str = "dispute F1 negated-by-the-caller";

/// The judge searches, and refutes the finding with what it is shown.
fn world(severity: &'static str) -> World {
    let world = World::with_repository(&[("sum.py", GOOD), ("shop.py", &format!("import sum\n{PROOF}\n"))]);
    world.model.script(move |call| match (call.user.contains("<reason-"), call.structured) {
        (true, _) if call.user.contains(PROOF) => {
            Reply::json(json!({"ruling": "refuted", "path": "shop.py", "quote": PROOF, "reason": "It is negated."}))
        }
        (true, _) => Reply::json(json!({"ruling": "stands", "look_ups": [{"kind": "search", "text": "total("}]})),
        (_, true) => Reply::json(approval(call.user.contains(BUG).then(|| finding(severity, "sum.py", BUG)))),
        _ => Reply::default(),
    });
    world
}

#[test]
fn a_dispute_exits_with_the_new_verdict_which_lasts_until_the_quoted_line_changes() {
    let world = world("medium");
    world.write("sum.py", BAD);
    let review = world.run("review").exits(1).prints("If a finding is wrong: gavel dispute F1 \"REASON\" --run");
    assert!(!review.stdout.contains("gavel waive"));

    world.run(DISPUTE).exits(0).tells("F1 is withdrawn").prints("shop.py:2").prints(PROOF).prints("It is negated.");
    let calls = world.review_calls().len();
    let again = world.run(&format!("{DISPUTE} --json")).exits(0).tells("has had its one ruling");
    let shown = &again.json()["findings"][0];
    assert_eq!((&shown["status"], &shown["appeal"]["proof"]["check"]), (&json!("withdrawn"), &json!("sound")));
    world.git("checkout -q -b another");
    let run = world.run("review --json").exits(0).run_id();
    assert_eq!(world.review_calls().len(), calls);

    world.run("explain").prints("Appeal in sum.py").prints("search \"total(\"").prints("\"refuted\"");
    world.write("off.toml", "appeals = false");
    world.run(&format!("replay {run} --config off.toml")).prints("flips from approve to request_changes");
    world.write("shop.py", "import sum\nprint(total(price, discount))\n");
    world.run("review").exits(1).prints("On appeal: the judge refuted it, but with a quote that is not in");
}

#[test]
fn a_refuted_high_finding_holds_and_the_hint_is_no_ready_waiver() {
    let world = world("high");
    world.write("sum.py", BAD);
    world.run("review").exits(1);
    let disputed = world.run(DISPUTE).exits(3).prints("only a person clears a high finding");
    assert!(!disputed.stdout.contains("gavel waive F1"));
    world.run("waive F1 agreed").exits(0);
}

#[test]
fn the_judge_reads_what_was_reviewed_and_not_what_has_been_written_since() {
    let world = world("medium");
    world.gavel("review --diff -").fed(DIFF).exits(1);
    world.write("shop.py", "planted = 'total('\n");
    world.run(DISPUTE).exits(0);
    assert!(!world.review_calls().iter().any(|call| call.user.contains("planted")));
}

#[test]
fn a_dispute_with_no_ruling_exits_2_and_can_be_made_again() {
    let world = world("medium");
    world.run(DISPUTE).exits(2).tells("no recent review");
    world.gavel("review --diff -").fed(DIFF).exits(1);
    world.run("dispute F7 absent").exits(2).tells("no finding F7");
    world.run(&format!("dispute F1 {}", "x".repeat(501))).exits(2).tells("at most 500 bytes");
    let mut keyless = world.gavel(DISPUTE);
    keyless.env("GAVEL_MODEL", "anthropic/claude-sonnet-5-5").ran().exits(2).tells("There is no ruling on F1");
    world.run(DISPUTE).exits(0);
}

fn judges(world: &World, ruling: serde_json::Value, findings: Vec<serde_json::Value>) {
    world.model.script(move |call| match call.user.contains("<reason-") {
        true => Reply::json(ruling.clone()),
        false => Reply::json(approval(findings.clone())),
    });
}

fn refuted(path: &str, quote: &str) -> serde_json::Value {
    json!({"ruling": "refuted", "path": path, "quote": quote, "reason": "It is negated."})
}

#[test]
fn each_place_that_has_the_line_gets_its_own_ruling() {
    let world = world("medium");
    world.write("sum.py", format!("{BAD}{}def refund(a, b):\n    {BUG}\n", "step()\n".repeat(10)));
    let mut second = finding("medium", "sum.py", BUG);
    second["line"] = json!(14);
    judges(&world, refuted("shop.py", PROOF), vec![finding("medium", "sum.py", BUG), second]);
    world.run("review").exits(1);
    world.run(DISPUTE).exits(1).tells("F1 is withdrawn").prints("sum.py:14");
    world.run(&DISPUTE.replace("F1", "F2")).exits(0);
}

#[test]
fn renaming_a_new_file_buys_no_second_judge() {
    let world = world("medium");
    world.write("net.py", BAD);
    judges(&world, json!({"ruling": "stands"}), vec![finding("medium", "net.py", BUG)]);
    world.run("review").exits(1);
    world.run(DISPUTE).exits(1);

    world.git("switch -q -c again");
    std::fs::rename(world.path("net.py"), world.path("net2.py")).unwrap();
    judges(&world, refuted("shop.py", PROOF), vec![finding("medium", "net2.py", BUG)]);
    world.run("review").exits(1);
    world.run(DISPUTE).exits(1).tells("has had its one ruling");
}

#[test]
fn a_prefixed_docstring_or_a_comment_that_opens_after_code_is_no_proof() {
    let words = "the discount is always negated first";
    for (path, text) in
        [("a.py", format!("r\"\"\"{words}\"\"\"\n")), ("a.c", format!("int x; /* note:\n{words}\n*/\n"))]
    {
        let world = World::with_repository(&[("sum.py", GOOD), (path, &text)]);
        world.write("sum.py", BAD);
        judges(&world, refuted(path, words), vec![finding("medium", "sum.py", BUG)]);
        world.run("review").exits(1);
        world.run(DISPUTE).exits(3).prints("prose or a comment");
    }
}

#[test]
fn a_guard_that_the_change_itself_adds_is_proof_and_stays_so_once_it_has_merged() {
    let world = World::with_repository(&[("sum.py", GOOD)]);
    world.write("sum.py", BAD);
    world.write("shop.py", format!("import sum\n{PROOF}\n"));
    judges(&world, refuted("shop.py", PROOF), vec![finding("medium", "sum.py", BUG)]);
    world.run("review").exits(1);
    world.run(DISPUTE).exits(0).prints("Withdrawn");

    world.git("add shop.py");
    world.git("commit -q -m Guard");
    world.git("branch -f main");
    world.run("review").exits(0).prints("Withdrawn");
}

#[test]
fn no_dispute_is_offered_once_a_finding_has_stood_three_times() {
    let world = world("medium");
    judges(&world, json!({"ruling": "stands"}), vec![finding("medium", "sum.py", BUG)]);
    for round in 0..4 {
        world.write("sum.py", format!("{BAD}step({round})\n"));
        assert_eq!(world.run("review").exits(1).stdout.contains("gavel dispute F1"), round < 3);
        world.run(DISPUTE).exits(if round < 3 { 1 } else { 2 });
    }
}

#[test]
fn after_an_edit_it_asks_for_a_new_review_and_spends_no_ruling() {
    for (review, stage) in [("review", "status"), ("review sum.py", "status"), ("review --staged", "add --all")] {
        let world = world("medium");
        world.write("sum.py", BAD);
        world.git(stage);
        world.run(review).exits(1);
        world.write("shop.py", format!("import sum\n{PROOF}\nprint('done')\n"));
        world.git(stage);
        let calls = world.model.calls().len();
        world.run(DISPUTE).exits(2).tells("edited since that review: shop.py").tells("review it again");
        assert_eq!(world.model.calls().len(), calls);
        world.run(review).exits(1);
        world.run(DISPUTE).exits(0);
    }
}

#[test]
fn a_commit_or_a_saved_report_is_no_edit() {
    let world = world("medium");
    world.write("sum.py", BAD);
    world.run("review").exits(1);
    world.commit(&[]);
    world.write("report.json", "{}");
    world.run(DISPUTE).exits(0).tells("untracked files as they are now: report.json");
}

#[test]
fn in_a_review_of_one_path_the_judge_is_not_served_a_line_that_the_branch_deletes_elsewhere() {
    const RATE: &str = "RATE = load_rate()";
    let world = World::with_repository(&[("sum.py", GOOD), ("settings.py", &format!("DEBUG = False\n{RATE}\n"))]);
    world.commit(&[("sum.py", BAD), ("settings.py", "DEBUG = False\n")]);
    world.model.script(|call| match (call.user.contains("<reason-"), call.user.contains("<served-")) {
        (true, true) => Reply::json(refuted("settings.py", RATE)),
        (true, false) => {
            Reply::json(json!({"ruling": "stands", "look_ups": [{"kind": "read", "path": "settings.py"}]}))
        }
        _ => Reply::json(approval([finding("medium", "sum.py", BUG)])),
    });
    world.run("review sum.py").exits(1);
    world.run(DISPUTE).exits(1).prints("not in the reviewed commit");
    let last = world.review_calls().pop().unwrap().user;
    assert!(last.contains("DEBUG = False") && !last.contains(RATE), "{last}");
}
