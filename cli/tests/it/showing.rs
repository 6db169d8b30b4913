//! What the terminal says of findings over several rounds.

use gavel_fakes::model::Reply;
use insta::assert_snapshot;

use crate::world::{BAD, BUG, GOOD, World, all_fixed, approval, finding};

fn blocked(severity: &'static str) -> World {
    let world = World::with_repository(&[("sum.py", GOOD)]);
    world.finds_the_bug(severity);
    world.write("sum.py", BAD);
    world.run("review").exits(1);
    world
}

#[test]
fn a_carried_blocker_does_not_say_that_its_reviewer_was_overruled() {
    let world = blocked("high");
    world.model.script(|_| Reply::json(approval([])));
    world.write("sum.py", format!("{BAD}limit = 1\n"));

    let ran = world.run("review").exits(1).prints("has a finding from an earlier round that is still open");

    assert!(!ran.stdout.contains("its own findings stop"), "{}", ran.stdout);
}

#[test]
fn a_fixed_finding_takes_one_line_and_explain_has_the_rest() {
    let world = blocked("high");
    world.write("sum.py", GOOD);
    world.write("other.py", "limit = 1\n");

    let ran = world.run("review").exits(0).prints("Fixed\n  F1 high sum.py: It subtracts.\n\n");

    assert!(!ran.stdout.contains(BUG), "{}", ran.stdout);
    world.run("explain").prints(BUG).prints("confirmed the fix in sum.py");
}

#[test]
fn only_low_blockers_come_with_a_hint_about_the_threshold() {
    blocked("low").run("review").prints("set `threshold = \"medium\"` for these files");
    assert!(!blocked("medium").run("review").stdout.contains("set `threshold"));
}

#[test]
fn an_unverified_suggestion_is_marked_and_a_replacement_follows_its_quote() {
    let world = World::with_repository(&[("sum.py", GOOD)]);
    let mut sound = finding("high", "sum.py", BUG);
    sound["replacement"] = "return b + a".into();
    world.model.script(move |_| Reply::json(approval([sound.clone(), finding("low", "sum.py", "invented()")])));
    world.write("sum.py", BAD);

    let ran = world.run("review").exits(1).prints(&format!("    > {BUG}\n    +     return b + a\n"));

    ran.prints("Suggestions\n  F2 low").prints("Unverified: its quote is not in that file");
}

#[test]
fn runs_counts_what_became_of_the_blockers() {
    World::new().run("runs --findings").exits(0).prints("No blockers in the last 7 days.").tells("gavel.db");
    let world = blocked("medium");
    let mut other = finding("low", "other.py", "limit = None");
    other["cited_principle"] = "builtin#reliability".into();
    other["description"] = "There is no limit.".into();
    world.model.script(move |call| all_fixed(call, [other.clone()]));
    world.write("sum.py", GOOD);
    world.write("other.py", "limit = None\n");
    let run = world.run("review --json").exits(1).run_id();
    world.run(&format!("waive F2 deliberate --run {run}")).exits(0);

    assert_snapshot!(world.run("runs --findings"));
    let counted = world.run("runs --findings --json").exits(0).json();
    let total = serde_json::json!({ "fixed": 1, "waived": 1, "withdrawn": 0, "open": 0, "fixed_percent": 50 });
    assert_eq!(counted["total"], total);
    assert_eq!(counted["waivers"][0]["finding"]["waiver"]["why"], "deliberate");
    let newest = &world.run("runs --json").json()["runs"][0];
    assert!(newest["verdict_ms"].is_u64() && newest["reason"] == "a waiver let it pass: F2", "{newest}");
}

#[test]
fn a_waived_finding_that_is_also_on_a_newer_branch_counts_as_waived() {
    let world = blocked("high");
    let older = world.run("review --json").exits(1).run_id();
    world.git("checkout -q -b newer");
    world.write("other.py", "limit = 1\n");
    world.run("review").exits(1);

    world.run(&format!("waive F1 deliberate --run {older}")).exits(0);

    let counted = world.run("runs --findings --json").json();
    assert_eq!([&counted["total"]["waived"], &counted["total"]["open"]], [1, 0]);
    assert_eq!(counted["waivers"][0]["finding"]["waiver"]["why"], "deliberate");
}

#[test]
fn a_waiver_does_not_change_what_a_model_said() {
    let world = blocked("high");
    let waived = world.run("waive F1 deliberate --json").exits(0).json();
    let reviewer = &waived["reviewers"][0];
    assert_eq!([&reviewer["model_verdict"], &reviewer["vote"]], ["approve", "go"]);
    assert_eq!(reviewer["overruled"], true);
    assert_eq!(world.run("runs --json").json()["runs"][0]["overruled"], 1);
}
