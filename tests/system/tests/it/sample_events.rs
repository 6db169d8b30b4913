//! The samples in `events/` follow one pull request from its webhook to its review.

use aws_lambda_events::sqs::SqsEvent;
use gavel_pipeline::{Envelope, Stage, Time};
use gavel_system_tests::{Call, Shown, World, abstain, approve};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

fn sample<T: DeserializeOwned>(function: &str) -> T {
    let path = format!("{}/../../events/{function}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&std::fs::read(path).expect("a sample")).expect("an event of that function's type")
}

async fn receives_the_sample_webhook(world: &World) -> gavel_fakes::github::FakePull {
    let pull = world.author.open_pull([("src/a.rs", "call();\n")]);
    world.github.take_webhooks();
    assert_eq!(world.stages.intake.answer(sample("intake")).await["statusCode"], 202);
    pull
}

/// A payload's checksum changes with every word of a prompt.
fn outline(envelope: &Envelope) -> Envelope {
    let payload_ref = envelope.payload_ref.map(|payload| gavel_pipeline::PayloadRef { sha256: [0; 32], ..payload });
    Envelope { payload_ref, ..envelope.clone() }
}

#[tokio::test]
async fn each_queues_sample_is_a_message_that_the_sample_webhook_leads_to() {
    let world = World::start();
    let list = json!([{ "kind": "list", "path": "src" }]);
    let has_looked = |call: &Call| call.mentions("You asked for look-ups");
    world.model.reviews(move |call| if has_looked(call) { approve() } else { abstain().set("look_ups", list.clone()) });
    let pull = receives_the_sample_webhook(&world).await;

    for stage in Stage::ALL {
        let event: SqsEvent = sample(stage.name());
        let envelope: Envelope = serde_json::from_str(event.records[0].body.as_ref().unwrap()).unwrap();
        assert_eq!(envelope.stage, stage);
        let first_of_a_run = || {
            let waiting = world.queue.waiting();
            let mut sent = waiting.iter().map(|sent| outline(&sent.envelope));
            sent.find(|sent| sent.stage == stage && (stage != Stage::Dispatch || sent.payload_ref.is_none()))
        };
        world.drain_until(|| first_of_a_run().is_some()).await;
        assert_eq!(first_of_a_run(), Some(outline(&envelope)));
    }
    world.drain().await;

    assert_eq!(pull.conclusion(), "success");
}

#[tokio::test]
async fn the_sample_sweep_comes_late_enough_to_restart_that_run() {
    let world = World::start();
    world.pause(Stage::Review);
    receives_the_sample_webhook(&world).await;
    world.drain().await;

    let time: jiff::Timestamp = sample::<Value>("sweep")["time"].as_str().unwrap().parse().unwrap();
    world.clock.reach(Time(time.as_millisecond().try_into().unwrap()));

    assert_eq!(world.sweep().await.unwrap().restarted, 1);
}
