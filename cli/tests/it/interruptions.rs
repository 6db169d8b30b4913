//! Reviews that are cut short, by a signal or by their store.
#![cfg(unix)]

use std::fs;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use gavel_fakes::model::{Call, Reply};
use serde_json::json;

use crate::world::{BAD, BUG, DIFF, GOOD, Ran, Runs, World, approval, finding};

const NEVER: Duration = Duration::from_mins(10);

fn is_repair(call: &Call) -> bool {
    call.user.contains("<answer-")
}

fn wait_until(what: &str, is_so: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < Duration::from_mins(1), "never: {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn signal(child: Child, name: &str) -> Option<i32> {
    assert!(Command::new("sh").arg("-c").arg(format!("kill -{name} {}", child.id())).status().unwrap().success());
    child.wait_with_output().unwrap().status.code()
}

fn buggy() -> World {
    let world = World::with_repository(&[("sum.py", GOOD)]);
    world.write("sum.py", BAD);
    world
}

/// A review whose first shard has returned a blocker, and whose second never returns.
fn half_done(world: &World) -> Child {
    world.write("NOTES.md", "Sums.\n");
    world.model.script(|call| match call.user.contains(BUG) {
        true => Reply::json(approval([finding("high", "sum.py", BUG)])),
        false => Reply::default().delay(NEVER),
    });
    let child = world.gavel("review --jobs 1").spawn().unwrap();
    wait_until("the second call", || world.review_calls().len() == 2);
    assert!(world.review_calls()[0].user.contains(BUG));
    child
}

/// A review that waits for the repair of this first answer.
fn repairing(world: &World, first: Reply) -> Child {
    world.model.script(move |call| if is_repair(call) { Reply::default().delay(NEVER) } else { first.clone() });
    let child = world.gavel("review").spawn().unwrap();
    wait_until("the repair call", || world.review_calls().iter().any(is_repair));
    child
}

fn edit_and_fall_silent(world: &World) {
    world.write("sum.py", format!("{BAD}print(total(1, 2))\n"));
    world.model.script(|_| Reply::default());
}

/// Newest first.
fn states(world: &World) -> Vec<String> {
    let listed = world.run("runs --json").json();
    listed["runs"].as_array().unwrap().iter().map(|run| run["state"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_blocker_outlives_its_interrupted_review_and_that_run_ends() {
    for (name, code) in [("INT", Some(130)), ("TERM", None), ("KILL", None)] {
        let world = buggy();
        assert_eq!(signal(half_done(&world), name), code);

        edit_and_fall_silent(&world);

        world.run("review").exits(1).prints("It subtracts.");
        assert_eq!(states(&world), ["request_changes", "hold"], "{name}");
        assert_eq!(fs::read_dir(world.state()).unwrap().count(), 1, "only gavel.db is left");
    }
}

#[test]
fn a_killed_run_shows_as_ended_and_its_blocker_follows_the_code_to_another_branch() {
    let world = buggy();
    signal(half_done(&world), "KILL");

    world.run("explain").prints("it was interrupted").prints("It subtracts.");
    world.git("checkout -q -b other");
    world.write("more.py", "print(1)\n");
    world.model.script(|_| Reply::default());
    world.run("review").exits(1);
}

#[test]
fn a_kill_in_the_repair_call_loses_nothing_of_the_first_answer() {
    let (real, misquoted) = (finding("high", "sum.py", BUG), finding("high", "sum.py", "return a minus b"));
    let firsts = [
        (Reply::json(approval([real.clone(), misquoted.clone()])), 1),
        (Reply::json(json!({ "findings": [real] })), 1),
        (Reply::json(approval([misquoted])), 3),
    ];
    for (first, code) in firsts {
        let world = buggy();
        signal(repairing(&world, first), "KILL");

        edit_and_fall_silent(&world);

        world.run("review").exits(code).prints("It subtracts.");
    }
}

#[test]
fn the_next_review_pays_only_for_the_repair() {
    let world = buggy();
    signal(repairing(&world, Reply::json(json!({ "findings": [finding("high", "sum.py", BUG)] }))), "KILL");
    world.finds_the_bug("high");

    let report = world.run("review --json").exits(1).json();

    assert_eq!(world.review_calls().iter().map(is_repair).collect::<Vec<_>>(), [false, true, true]);
    assert_eq!(report["findings"].as_array().unwrap().len(), 1);
    assert_eq!(report["run"]["model_calls"], 1, "the repair");
}

#[test]
fn a_review_leaves_alone_one_that_is_still_at_work() {
    let world = buggy();
    let slow = half_done(&world);

    world.write("NOTES.md", "Totals.\n");
    world.finds_the_bug("high");
    world.run("review").exits(1);

    assert_eq!(states(&world), ["request_changes", "stopped"], "it is superseded, and not ended as a hold");
    assert_eq!(signal(slow, "INT"), Some(130));
}

#[test]
fn the_database_file_alone_holds_every_blocker_even_while_another_command_has_it_open() {
    for is_interrupted in [false, true] {
        let world = buggy();
        fs::create_dir_all(world.state()).unwrap();
        let other_command = gavel_local::SqliteStore::open(&world.state().join("gavel.db")).unwrap();
        assert!(world.state().join("gavel.db-wal").exists());
        if is_interrupted {
            signal(half_done(&world), "INT");
        } else {
            world.finds_the_bug("high");
            world.run("review").exits(1);
        }

        let copy = tempfile::tempdir().unwrap();
        fs::copy(world.state().join("gavel.db"), copy.path().join("gavel.db")).unwrap();
        drop(other_command);

        edit_and_fall_silent(&world);
        world.gavel("review").env("GAVEL_STATE_DIR", copy.path()).ran().exits(1);
    }
}

#[test]
fn a_damaged_database_is_named_as_damaged() {
    const PAGE: usize = 4096;
    for intact in [0, PAGE, 2 * PAGE] {
        let world = buggy();
        world.run("review").exits(0);
        let path = world.state().join("gavel.db");
        let mut bytes = fs::read(&path).unwrap();
        bytes[intact..].fill(0xAB);
        fs::write(&path, bytes).unwrap();

        world.run("review").exits(2).tells("gavel.db can't be used: the file is damaged");
    }
}

#[test]
fn a_store_that_can_take_no_more_stops_the_review_with_no_wait_and_no_verdict() {
    let mut stopped_midway = 0;
    // A limit on the size of files, in blocks, makes each of these fail at another write.
    for blocks in (100..700).step_by(40) {
        let world = World::new();
        world.write("change.diff", DIFF);
        world.finds_the_bug("high");
        let gavel = world.gavel("review --diff change.diff");
        let mut limited = Command::new("/bin/sh");
        limited.arg("-c").arg(format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$@\"")).arg("sh");
        limited.arg(gavel.get_program()).args(gavel.get_args()).current_dir(world.path("")).env_clear();
        limited.envs(gavel.get_envs().filter_map(|(name, value)| Some((name, value?))));

        let ran = Ran::of(limited.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());

        if ran.code != 1 {
            let ran = ran.exits(2).tells("gavel.db can't be used");
            assert!(!ran.stderr.contains("trying again"), "{ran}");
            stopped_midway += world.review_calls().len();
        }
        world.run("review --diff change.diff").exits(1);
    }
    assert!(stopped_midway > 0);
}
