//! The queues on SQS. A send succeeds only if SQS took every envelope.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use aws_sdk_sqs::types::SendMessageBatchRequestEntry;
use futures::{StreamExt, TryStreamExt, stream};
use gavel_pipeline::{Envelope, Failure, Queue, Stage};

use crate::Clients;
use crate::error::failed;

const BATCH_ENTRIES: usize = 10;
const BATCHES_AT_ONCE: usize = 8;

pub struct SqsQueue {
    clients: Arc<Clients>,
    queues: BTreeMap<Stage, String>,
    dead_letters: BTreeMap<Stage, String>,
}

impl SqsQueue {
    /// Both maps hold queue URLs.
    pub fn new(clients: Arc<Clients>, queues: BTreeMap<Stage, String>, dead_letters: BTreeMap<Stage, String>) -> Self {
        Self { clients, queues, dead_letters }
    }

    pub(crate) async fn dead_letter_body(&self, stage: Stage, body: &str) -> Result<(), Failure> {
        let send = self.clients.sqs().send_message().queue_url(url(&self.dead_letters, stage)?).message_body(body);
        send.send().await.map(drop).map_err(|error| failed("sqs:SendMessage", error))
    }

    /// Keeps a received message from its consumer for `wait`, counted from now.
    pub(crate) async fn hide(&self, stage: Stage, receipt: &str, wait: Duration) -> Result<(), Failure> {
        let change = (self.clients.sqs().change_message_visibility().queue_url(url(&self.queues, stage)?))
            .receipt_handle(receipt)
            .visibility_timeout(wait.as_secs_f64().ceil() as i32);
        change.send().await.map(drop).map_err(|error| failed("sqs:ChangeMessageVisibility", error))
    }

    async fn send_batch(&self, stage: Stage, bodies: &[String]) -> Result<(), Failure> {
        let mut batch = self.clients.sqs().send_message_batch().queue_url(url(&self.queues, stage)?);
        for (index, body) in bodies.iter().enumerate() {
            let entry = SendMessageBatchRequestEntry::builder().id(index.to_string()).message_body(body).build();
            batch = batch.entries(entry.expect("an entry needs only an id and a body"));
        }
        let reply = batch.send().await.map_err(|error| failed("sqs:SendMessage", error))?;
        // Entries fail one by one, under HTTP 200.
        reply.failed().first().map_or(Ok(()), |entry| {
            let (refused, sent) = (reply.failed().len(), bodies.len());
            Err(Failure::retry(format!("the {stage} queue refused {refused} of {sent} messages: {}", entry.code())))
        })
    }
}

#[async_trait]
impl Queue for SqsQueue {
    async fn send(&self, envelopes: &[Envelope]) -> Result<(), Failure> {
        let mut bodies = BTreeMap::<Stage, Vec<String>>::new();
        for envelope in envelopes {
            bodies.entry(envelope.stage).or_default().push(body(envelope));
        }
        let mut batches = Vec::new();
        for (stage, bodies) in &bodies {
            batches.extend(bodies.chunks(BATCH_ENTRIES).map(|batch| self.send_batch(*stage, batch)));
        }
        stream::iter(batches).buffer_unordered(BATCHES_AT_ONCE).try_collect().await
    }

    async fn dead_letter(&self, envelope: &Envelope) -> Result<(), Failure> {
        self.dead_letter_body(envelope.stage, &body(envelope)).await
    }
}

fn url(urls: &BTreeMap<Stage, String>, stage: Stage) -> Result<&String, Failure> {
    urls.get(&stage).ok_or_else(|| Failure::permanent(format!("this function is not wired to a queue for {stage}")))
}

fn body(envelope: &Envelope) -> String {
    serde_json::to_string(envelope).expect("an envelope is plain data")
}
