//! Reads dead letters. A letter that is received but not deleted returns to its queue, so none is lost.

use std::collections::BTreeMap;

use gavel_pipeline::{DeadLetter, Failure, Stage};

use crate::Deployment;
use crate::error::failed;

const HIDDEN_SECONDS: i32 = 60;

impl Deployment {
    /// All of a stage's dead letters, each then hidden for a minute.
    pub async fn dead_letters(&self, stage: Stage) -> Result<Vec<DeadLetter>, Failure> {
        let receive = (self.clients.sqs().receive_message().queue_url(&self.queues(stage)?.dead_letters.url))
            .max_number_of_messages(10)
            .visibility_timeout(HIDDEN_SECONDS)
            // Without a wait, SQS asks only some of its servers and may miss messages.
            .wait_time_seconds(1);
        let mut by_id = BTreeMap::new();
        loop {
            let known = by_id.len();
            let reply = receive.clone().send().await.map_err(|error| failed("sqs:ReceiveMessage", error))?;
            for message in reply.messages.into_iter().flatten() {
                let envelope = message.body.and_then(|body| serde_json::from_str(&body).ok());
                let receipt = message.receipt_handle.unwrap_or_default();
                by_id.insert(message.message_id, DeadLetter { stage, envelope, receipt });
            }
            if by_id.len() == known {
                return Ok(by_id.into_values().collect());
            }
        }
    }

    pub async fn delete_dead_letter(&self, letter: &DeadLetter) -> Result<(), Failure> {
        let delete = self.clients.sqs().delete_message().queue_url(&self.queues(letter.stage)?.dead_letters.url);
        let reply = delete.receipt_handle(&letter.receipt).send().await;
        reply.map(drop).map_err(|error| failed("sqs:DeleteMessage", error))
    }
}
