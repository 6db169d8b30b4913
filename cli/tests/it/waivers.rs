//! Where a local waiver applies: on every branch at once, and to the newest round.

use gavel_fakes::model::Reply;

use crate::world::{BAD, BUG, GOOD, World, approval, finding};

fn blocked() -> (World, String) {
    let world = World::with_repository(&[("sum.py", GOOD)]);
    world.finds_the_bug("high");
    world.git("switch -c first");
    world.write("sum.py", BAD);
    let run = world.run("review --json").exits(1).run_id();
    (world, run)
}

#[test]
fn a_local_waiver_follows_its_code_to_another_branch_at_once() {
    let (world, _) = blocked();
    world.run("waive F1 intended").exits(0);
    world.git("switch -c second");
    let calls = world.review_calls().len();
    world.run("review").exits(0).prints(" in first, ").prints("intended");
    assert_eq!(world.review_calls().len(), calls);
}

#[test]
fn a_waiver_that_names_an_older_run_applies_to_the_newest_round() {
    let (world, older) = blocked();
    world.write("notes.txt", "A note.\n");
    let newest = world.run("review --json").exits(1).run_id();
    let waived = world.run(&format!("waive F1 intended --run {older} --json")).exits(0).tells("is superseded");
    assert_eq!(waived.run_id(), newest);
}

#[test]
fn a_waiver_that_names_an_older_run_is_refused_if_the_code_has_changed() {
    let (world, older) = blocked();
    world.write("sum.py", format!("{BAD}print(total(1, 2))\n"));
    let newest = world.run("review --json").exits(1).run_id();
    world.run(&format!("waive F1 intended --run {older}")).exits(2).tells(&format!("--run {newest}"));
    world.run("review").exits(1);
}

#[test]
fn older_local_rounds_show_as_superseded() {
    let (world, older) = blocked();
    let newest = world.run("review --json").run_id();
    world.run(&format!("explain {older}")).prints(&format!("superseded by run {newest}"));
    assert!(!world.run("explain").stdout.contains("superseded"));
    assert_eq!(world.run("runs").stdout.matches("(superseded)").count(), 1);
}

#[test]
fn a_waiver_does_not_cover_a_security_finding_that_is_later_made_on_its_line() {
    let (world, _) = blocked();
    world.run("waive F1 intended").exits(0);
    let mut theft = finding("high", "sum.py", BUG);
    (theft["category"], theft["description"]) = ("security".into(), "It lets a buyer steal.".into());
    world.model.script(move |_| Reply::json(approval([theft.clone()])));
    world.run("review --model openai/other").exits(1).prints("It lets a buyer steal.");
}

#[test]
fn a_waived_finding_that_is_merged_is_not_counted_as_fixed() {
    let (world, _) = blocked();
    world.run("waive F1 intended").exits(0);
    world.commit(&[]);
    world.git("branch -f main");
    world.write("other.py", "o = 1\n");
    world.run("review").exits(0);
    let total = &world.run("runs --findings --json").json()["total"];
    assert_eq!((total["waived"].as_u64(), total["fixed"].as_u64()), (Some(1), Some(0)));
}
