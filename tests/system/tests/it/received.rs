//! An answer that was received is neither lost nor paid for again, whatever happens to its run.

use std::time::Duration;

use gavel_fakes::github::FakePull;
use gavel_pipeline::{Failure, Stage};
use gavel_records::{Answered, PlannedTask, Received};
use gavel_system_tests::{Answer, Reply, Shown, World, approve, high};

const PATH: &str = "src/a.rs";
const BUG: &str = "let total = price - fee;";

fn needs_repair() -> Answer {
    approve().with(high(PATH, BUG)).set("confidence", 7)
}

/// The first answer has a blocker. Its repair is put off for longer than the run may last, and its worker dies.
async fn awaiting_repair(world: &World) -> FakePull {
    world.model.reviews(|call| match call.is_repair() {
        true => Reply::from(Failure::retry_after(Duration::from_hours(9), "rate limited")),
        false => needs_repair().into(),
    });
    let pull = world.author.open_pull([(PATH, format!("{BUG}\n"))]);
    world.drain_for(Duration::from_mins(1)).await;
    world.queue.waiting().clear();
    assert_eq!(world.model.take_reviews().len(), 2);
    world.model.answers(approve());
    pull
}

#[tokio::test]
async fn a_push_after_a_worker_died_in_the_repair_call_never_passes() {
    let world = World::start();
    let pull = awaiting_repair(&world).await;

    world.pushes(&pull, [(PATH, format!("{BUG}\nlog(total);\n"))]).await;

    pull.assert_gate("failure", "1 blocker");
    assert_eq!(pull.review_states(), ["CHANGES_REQUESTED"]);
}

#[tokio::test]
async fn the_next_run_with_the_same_shard_pays_only_for_the_repair() {
    let world = World::start();
    let pull = awaiting_repair(&world).await;

    pull.push_empty_commit();
    world.drain().await;

    pull.assert_gate("failure", "1 blocker");
    let calls = world.model.take_reviews();
    assert_eq!(calls.iter().filter(|call| call.shows(BUG)).map(|call| call.is_repair()).collect::<Vec<_>>(), [true]);
}

#[tokio::test]
async fn a_deadline_that_falls_in_the_repair_call_keeps_the_first_answers_blocker() {
    let world = World::start();
    let pull = awaiting_repair(&world).await;

    world.clock.advance(Duration::from_hours(4));
    world.sweep().await.unwrap();
    world.drain().await;

    pull.assert_gate("failure", "1 blocker");
}

#[tokio::test]
async fn a_blocker_that_comes_after_the_deadlines_hold_is_entered() {
    let world = World::start();
    world.pause(Stage::Review);
    let pull = world.opens([(PATH, format!("{BUG}\n"))]).await;
    let (run, late) = (world.run_of(&pull).await, world.queue.waiting().pop().unwrap());
    world.resume(Stage::Review);
    world.clock.advance(Duration::from_hours(4));
    world.sweep().await.unwrap();
    world.drain().await;
    pull.assert_gate("action_required", "deadline");

    // A second deployment stands in for the worker whose call outlasted the deadline.
    let other = World::start();
    other.model.finds([high(PATH, BUG)]);
    let same = other.opens([(PATH, format!("{BUG}\n"))]).await;
    let theirs = other.run_of(&same).await;
    let answer = PlannedTask::answer(&other.table, &theirs, &PlannedTask::nth(&theirs, 0)).await.unwrap().unwrap();
    let answered: Answered = other.table.load(&answer).await.unwrap();
    Received::record(&world.table, &run, &late.envelope.task, &answered).await.unwrap();
    world.queue.waiting().push(late);
    world.drain().await;

    pull.assert_gate("failure", "1 blocker");
}

#[tokio::test]
async fn a_repair_that_fails_for_good_lets_the_next_run_start_afresh() {
    let world = World::start();
    world.model.reviews(|call| match call.is_repair() {
        true => Reply::from(Failure::permanent("the prompt is too long")),
        false => "and so on, and so on".into(),
    });
    let pull = world.opens([(PATH, "fine();\n")]).await;
    assert_eq!(pull.conclusion(), "action_required");
    world.model.answers(approve());
    world.model.take_reviews();

    pull.rerun("gavel");
    world.drain().await;

    assert_eq!(world.model.take_reviews().iter().map(|call| call.is_repair()).collect::<Vec<_>>(), [false]);
    assert_eq!(pull.conclusion(), "success");
}
