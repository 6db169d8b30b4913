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
    world.run("review").exits(1).prints("lapsed, because the quoted code changed");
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
