//! A gate that sticks gets switched off. Every run ends, and a failure costs only what failed.

mod redelivery;

use std::sync::Arc;
use std::time::Duration;

use gavel_app::{Token, TokenReply, TokenRequest, Tokens};
use gavel_fakes::github::{FakePull, Fault};
use gavel_github::GitHub;
use gavel_pipeline::{Envelope, Failure, Queue, Stage};
use gavel_records::{Open, Run};
use gavel_sweep::{Swept, redrive};
use gavel_system_tests::{Ports, Reply, Shown, Stages, World, approve, default_settings};

const CHANGE: [(&str, &str); 2] = [("README.md", "Hello\n"), ("src/a.rs", "call();\n")];

async fn sweeps_after(world: &World, minutes: u64) -> Swept {
    world.drain_for(Duration::from_mins(minutes)).await;
    let swept = world.sweep().await.expect("a sweep");
    world.drain_for(Duration::from_mins(1)).await;
    swept
}

async fn held_by_the_docs_reviewer(world: &World) -> FakePull {
    world.model.reviews(|call| match call.reviewer() {
        "docs" => Reply::from(Failure::permanent("the key is wrong")),
        _ => approve().into(),
    });
    let pull = world.opens(CHANGE).await;
    pull.assert_gate("action_required", "the key is wrong");
    world.model.answers(approve());
    world.model.take_reviews();
    pull
}

fn reviewers_asked(world: &World) -> Vec<String> {
    world.model.take_reviews().iter().map(|call| call.reviewer().to_owned()).collect()
}

async fn redrive_all(world: &World) {
    let letters = std::mem::take(&mut *world.queue.dead_letters());
    assert!(!letters.is_empty());
    for letter in letters {
        assert!(redrive(&world.table, &*world.queue, &letter, "operator").await.expect("a redrive"));
    }
    world.drain().await;
}

#[tokio::test]
async fn each_way_to_re_run_asks_only_for_what_failed() {
    let presses: [fn(&FakePull); 3] =
        [|pull| pull.rerun("gavel"), FakePull::rerun_suite, |pull| pull.request_action("gavel", "retry")];
    for press in presses {
        let world = World::start();
        let pull = held_by_the_docs_reviewer(&world).await;

        press(&pull);
        world.drain().await;

        assert_eq!((pull.conclusion(), reviewers_asked(&world)), ("success".into(), vec!["docs".into()]));
    }
}

#[tokio::test]
async fn re_run_on_a_superseded_check_catches_up_with_a_lost_webhook() {
    let world = World::start();
    let pull = world.opens(CHANGE).await;
    pull.close();
    world.drain().await;
    pull.reopen();
    world.lose_webhooks();
    assert_eq!(pull.conclusion(), "cancelled");

    pull.rerun("gavel");
    world.drain().await;

    assert_eq!(pull.conclusion(), "success");
}

#[tokio::test]
async fn a_redriven_review_asks_only_for_what_failed() {
    let world = World::start();
    let pull = held_by_the_docs_reviewer(&world).await;

    redrive_all(&world).await;

    assert_eq!((pull.conclusion(), reviewers_asked(&world)), ("success".into(), vec!["docs".into()]));
}

#[tokio::test]
async fn whatever_github_refuses_for_good_holds_and_can_be_redriven() {
    for (method, path) in [("GET", "/pulls/1"), ("GET", "/git/trees/"), ("GET", "/compare/"), ("POST", "/reviews")] {
        let world = World::start();
        world.github.fail(method, path, usize::MAX, Fault::status(403));
        let pull = world.opens(CHANGE).await;
        pull.assert_gate("action_required", "GitHub answered 403");

        world.github.clear_faults();
        redrive_all(&world).await;

        assert_eq!((pull.conclusion().as_str(), pull.last_review().state), ("success", "APPROVED"), "{path}");
    }
}

#[tokio::test]
async fn a_lease_that_is_busy_for_half_an_hour_does_not_turn_a_pass_into_a_hold() {
    let world = World::start();
    let pull = world.opens(CHANGE).await;
    let lease = Run::head_key(&world.repo.repository(), &pull.head(), "lease#gavel");
    world.queue.send(&[Envelope::nudge(Stage::Post, &world.run_of(&pull).await)]).await.unwrap();

    for _ in 0..30 * 60 {
        let _lapses = world.table.claim::<()>(&lease, Duration::from_millis(999)).await.unwrap();
        world.drain_for(Duration::ZERO).await;
        world.clock.advance(Duration::from_secs(1));
    }
    world.drain().await;

    assert_eq!(pull.conclusion(), "success");
}

#[tokio::test]
async fn a_damaged_payload_holds_and_is_named() {
    for stage in [Stage::Review, Stage::Aggregate, Stage::Decide, Stage::Post] {
        let world = World::start();
        world.pause(stage);
        let pull = world.opens(CHANGE).await;
        let is_payload = |key: &gavel_pipeline::Key| key.partition.starts_with("payload#");
        world.store.items().iter_mut().filter(|(key, _)| is_payload(key)).for_each(|(_, item)| item.data[40] ^= 1);

        world.resume(stage);
        world.drain().await;

        pull.assert_gate("action_required", "is altered");
    }
}

#[tokio::test]
async fn a_sweep_has_a_lost_webhook_sent_again() {
    let world = World::start();
    let pull = world.author.open_pull(CHANGE);
    world.lose_webhooks();

    assert_eq!(sweeps_after(&world, 5).await, Swept { redelivered: 1, ..Swept::default() });
    assert_eq!(pull.conclusion(), "success");
    assert_eq!(sweeps_after(&world, 60).await, Swept::default());
}

#[tokio::test]
async fn a_sweep_restarts_a_run_whose_messages_are_gone() {
    for stage in [Stage::Review, Stage::Aggregate, Stage::Decide, Stage::Post] {
        let world = World::start();
        world.pause(stage);
        let pull = world.opens(CHANGE).await;
        world.queue.waiting().clear();
        world.resume(stage);

        assert_eq!(sweeps_after(&world, 5).await.restarted, 0);
        assert_eq!(sweeps_after(&world, 15).await.restarted, 1);

        assert_eq!((pull.conclusion().as_str(), pull.only_review().state), ("success", "APPROVED"), "{stage}");
        assert_eq!(reviewers_asked(&world), ["code", "docs"]);
    }
}

#[tokio::test]
async fn a_run_past_its_deadline_holds_and_spends_no_more() {
    let world = World::with(|setup| setup.settings.deadline = Duration::from_mins(30));
    world.model.answers(Failure::retry_after(Duration::from_hours(2), "rate limited"));
    let pull = world.author.open_pull(CHANGE);

    assert_eq!(sweeps_after(&world, 30).await.overdue, 1);
    pull.assert_gate("action_required", "deadline of 30 minutes");
    pull.assert_gate("action_required", "rate limited");

    world.model.take_reviews();
    world.drain().await;
    assert!(world.model.calls().is_empty());
    assert_eq!((pull.review_states(), world.sweep().await.unwrap()), (vec!["COMMENTED"], Swept::default()));
}

#[tokio::test]
async fn a_check_that_github_keeps_refusing_is_tried_ever_more_rarely() {
    let world = World::start();
    world.github.fail("POST", "/check-runs", usize::MAX, Fault::status(403));
    world.opens(CHANGE).await;

    let mut restarts = 0;
    for _ in 0..100 {
        restarts += sweeps_after(&world, 20).await.restarted;
    }

    assert!((4..=8).contains(&restarts), "{restarts} in 35 hours");
}

struct ServesNobody;

#[async_trait::async_trait]
impl Tokens for ServesNobody {
    async fn token(&self, _: &TokenRequest) -> Result<Token, Failure> {
        Err(TokenReply::from(Failure::unserved("acme")).into_failure())
    }

    fn forget(&self, _: &TokenRequest) {}
}

#[tokio::test]
async fn an_owner_who_is_not_served_leaves_no_run_and_no_dead_letter() {
    let mut world = World::start();
    let (transport, tokens) = (Arc::new(world.github.clone()), Arc::new(ServesNobody));
    let github = GitHub::new("http://127.0.0.1", transport, tokens, world.clock.clone());
    let ports = Ports { table: world.table.clone(), queue: world.queue.clone(), github, model: world.model.clone() };
    world.stages = Stages::new(ports, default_settings());

    world.opens(CHANGE).await;

    assert!(world.queue.dead_letters().is_empty());
    assert_eq!(Open::list(&world.table).await.unwrap(), []);
}
