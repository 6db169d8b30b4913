//! What a live record refers to is kept as long as that record.

use std::time::Duration;

use gavel_pipeline::Clock;
use gavel_system_tests::{Shown, World, approve, high};

const PATH: &str = "src/a.rs";
const BUG: &str = "let total = price - shipping_fee;";

/// Most of the time that records are kept for.
fn months_pass(world: &World) {
    world.clock.advance(Duration::from_hours(300 * 24));
    let now = world.clock.now();
    world.store.items().retain(|_, item| item.expires > now);
}

async fn blocked(world: &World) -> gavel_fakes::github::FakePull {
    world.model.finds([high(PATH, BUG)]);
    let pull = world.opens([(PATH, format!("{BUG}\n"))]).await;
    world.model.answers(approve());
    pull
}

#[tokio::test]
async fn a_blocker_that_is_carried_for_years_still_blocks_and_can_be_fixed() {
    let world = World::start();
    let pull = blocked(&world).await;

    for round in 0..4 {
        months_pass(&world);
        world.pushes(&pull, [("src/b.rs", format!("step({round});\n"))]).await;
        pull.assert_gate("failure", "1 blocker");
    }

    let fix = "let total = price + shipping_fee;";
    world.model.answers(approve().fixed("F1", PATH));
    world.pushes(&pull, [(PATH, format!("{fix}\n"))]).await;
    assert_eq!(pull.conclusion(), "success");
    for round in 0..2 {
        months_pass(&world);
        world.pushes(&pull, [("src/b.rs", format!("last({round});\n"))]).await;
        assert_eq!(pull.listed("findings", "status"), ["fixed"]);
    }
}

#[tokio::test]
async fn a_blocker_that_passes_from_one_pull_request_to_the_next_for_years_still_blocks() {
    let world = World::start();
    blocked(&world).await;
    world.model.answers(approve().open_at("F1", PATH, BUG));

    for round in 0..4 {
        months_pass(&world);
        let next = world.opens([(PATH, format!("{BUG}\nstep({round});\n"))]).await;
        next.assert_gate("failure", "1 blocker");
    }
}

#[tokio::test]
async fn a_pull_request_that_is_only_talked_about_keeps_its_run_and_its_blocker() {
    let world = World::start();
    let pull = blocked(&world).await;
    let run = world.run_of(&pull).await;

    for _ in 0..4 {
        months_pass(&world);
        pull.by("admin").comment("/gavel explain");
        world.drain().await;
    }
    assert_eq!(world.run_of(&pull).await, run);
    pull.by("admin").comment("/gavel waive F1 intended");
    world.drain().await;

    assert_eq!((pull.conclusion(), pull.listed("findings", "status")), ("success".into(), vec!["waived".into()]));
    assert_eq!(pull.review_states(), ["CHANGES_REQUESTED", "APPROVED"]);
    assert!(world.queue.dead_letters().is_empty());
}

#[tokio::test]
async fn nothing_outlives_a_pull_request_that_is_left_alone() {
    let world = World::start();
    blocked(&world).await;

    months_pass(&world);
    months_pass(&world);

    assert_eq!(world.store.items().len(), 0);
}
