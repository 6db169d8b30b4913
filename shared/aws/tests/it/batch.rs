use std::time::Duration;

use async_trait::async_trait;
use gavel_aws::answer_batch;
use gavel_pipeline::{Delivery, Envelope, Failure, MAX_RECEIVES, Stage, Worker};
use serde_json::{Value, json};

use crate::scripted::ScriptedAws;

/// Does as the run's id says.
struct Scripted;

#[async_trait]
impl Worker for Scripted {
    fn stage(&self) -> Stage {
        Stage::Post
    }

    async fn work(&self, delivery: &Delivery) -> Result<(), Failure> {
        match delivery.envelope.run.as_str() {
            "busy" => Err(Failure::retry_after(Duration::from_millis(41_200), "busy")),
            _ => Ok(()),
        }
    }

    async fn give_up(&self, _: &Envelope, _: &Failure) -> Result<(), Failure> {
        Ok(())
    }
}

fn body(run: &str) -> String {
    json!(Envelope::nudge(Stage::Post, &run.parse().expect("a run id"))).to_string()
}

async fn answer(aws: &ScriptedAws) -> Value {
    let record = |id: &str, body: String, receives: u32| {
        let attributes = json!({ "ApproximateReceiveCount": receives.to_string() });
        json!({ "messageId": id, "receiptHandle": format!("receipt-{id}"), "body": body, "attributes": attributes })
    };
    let records = [
        record("done", body("fine"), 1),
        record("waits", body("busy"), 1),
        record("spent", body("busy"), MAX_RECEIVES),
        record("garbled", "not JSON".into(), 1),
    ];
    let event = serde_json::from_value(json!({ "Records": records })).expect("an event");
    json!(answer_batch(&Scripted, &aws.queue(), event).await.expect("a response"))
}

#[tokio::test]
async fn only_the_message_that_must_wait_stays_on_the_queue() {
    let aws = ScriptedAws::answering(|_| (200, json!({}))).await;
    assert_eq!(answer(&aws).await, json!({ "batchItemFailures": [{ "itemIdentifier": "waits" }] }));
    let requests = aws.requests().await;
    let expected = [
        json!({ "QueueUrl": "post", "ReceiptHandle": "receipt-waits", "VisibilityTimeout": 42 }),
        json!({ "QueueUrl": "post-dead", "MessageBody": body("busy") }),
        json!({ "QueueUrl": "post-dead", "MessageBody": "not JSON" }),
    ];
    assert!(requests.len() == 3 && expected.iter().all(|request| requests.contains(request)), "{requests:?}");
}

#[tokio::test]
async fn a_message_that_could_not_be_dead_lettered_stays_too() {
    let aws = ScriptedAws::answering(|_| (500, json!({}))).await;
    let kept = ["waits", "spent", "garbled"].map(|id| json!({ "itemIdentifier": id }));
    assert_eq!(answer(&aws).await, json!({ "batchItemFailures": kept }));
}
