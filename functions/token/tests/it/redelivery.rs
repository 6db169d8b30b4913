use std::time::Duration;

use gavel_fakes::github::{Fault, Webhook};
use gavel_pipeline::{Persona, Redelivery};

use crate::world::World;

fn delivered(world: &World, guid: &str, statuses: &[u16]) {
    let app_id = world.github.app(Persona::Gatekeeper).id;
    let webhook = Webhook { event: "issues".into(), guid: guid.into(), body: br#"{"action":"edited"}"#.into(), app_id };
    statuses.iter().for_each(|status| world.github.record_delivery(&webhook, *status));
}

/// The GUIDs that GitHub sends again, each of which gets `status`.
async fn sweep(world: &World, status: u16) -> Vec<String> {
    let count = world.minter.redeliver().await.expect("GitHub answers");
    let sent = world.github.take_webhooks();
    assert_eq!(sent.len(), count);
    sent.iter().for_each(|webhook| world.github.record_delivery(webhook, status));
    sent.into_iter().map(|webhook| webhook.guid).collect()
}

#[tokio::test]
async fn only_recent_webhooks_that_never_arrived_are_sent_again() {
    let world = World::serving("acme");
    delivered(&world, "too-old", &[500]);
    world.clock.advance(Duration::from_hours(72));
    delivered(&world, "too-old", &[500]);
    for (guid, statuses) in [("fine", &[202][..]), ("mended", &[500, 202]), ("timed-out", &[0]), ("failed", &[503])] {
        delivered(&world, guid, statuses);
    }
    world.clock.advance(Duration::from_hours(1));

    assert_eq!(sweep(&world, 202).await, ["timed-out", "failed"]);
    assert!(sweep(&world, 202).await.is_empty());
}

#[tokio::test]
async fn a_webhook_that_keeps_failing_is_tried_less_often_and_then_left() {
    let world = World::serving("acme");
    delivered(&world, "failing", &[500]);
    let mut tried_at = Vec::new();
    for minute in (0..120).step_by(5).chain((120..72 * 60).step_by(60)) {
        tried_at.extend(sweep(&world, 500).await.iter().map(|_| minute));
        world.clock.advance(Duration::from_mins(if minute < 120 { 5 } else { 60 }));
    }
    assert_eq!(tried_at, [0, 5, 25, 85, 8 * 60, 32 * 60]);
}

#[tokio::test]
async fn a_backlog_is_worked_off_over_several_calls() {
    let world = World::serving("acme");
    (0..120).for_each(|index| delivered(&world, &format!("lost-{index}"), &[0]));
    for expected in [50, 50, 20, 0] {
        assert_eq!(sweep(&world, 202).await.len(), expected);
    }
}

#[tokio::test]
async fn one_refusal_holds_up_no_other_but_a_rate_limit_stops_the_call() {
    let world = World::serving("acme");
    delivered(&world, "first", &[500]);
    delivered(&world, "second", &[500]);
    world.github.fail("POST", "/attempts", 1, Fault::throttled(429, 30));
    assert!(!world.minter.redeliver().await.unwrap_err().is_permanent());
    world.github.fail("POST", "/attempts", 1, Fault::status(422));
    assert_eq!(sweep(&world, 202).await, ["second"]);
}
