//! The queues of every stage, on the test's clock. No envelope of 1 KB or more gets onto one.

use std::sync::{Arc, Mutex, MutexGuard};

use async_trait::async_trait;
use gavel_pipeline::{Clock, Envelope, Failure, Queue, Time};

use crate::locked;

#[derive(Clone, Debug)]
pub struct Message {
    pub envelope: Envelope,
    /// How often it has been delivered.
    pub receives: u32,
    pub visible: Time,
}

pub struct MemoryQueue {
    clock: Arc<dyn Clock>,
    waiting: Mutex<Vec<Message>>,
    dead: Mutex<Vec<Envelope>>,
}

impl MemoryQueue {
    pub fn new(clock: Arc<dyn Clock>) -> Self {
        Self { clock, waiting: Mutex::default(), dead: Mutex::default() }
    }

    /// Oldest first. A test may drop, repeat or reorder them.
    pub fn waiting(&self) -> MutexGuard<'_, Vec<Message>> {
        locked(&self.waiting)
    }

    pub fn dead_letters(&self) -> MutexGuard<'_, Vec<Envelope>> {
        locked(&self.dead)
    }
}

#[async_trait]
impl Queue for MemoryQueue {
    async fn send(&self, envelopes: &[Envelope]) -> Result<(), Failure> {
        for envelope in envelopes {
            let json = serde_json::to_string(envelope).expect("an envelope is JSON");
            assert!(json.len() < 1024, "an envelope of {} bytes was sent", json.len());
            let envelope = serde_json::from_str(&json).expect("an envelope reads back");
            self.waiting().push(Message { envelope, receives: 0, visible: self.clock.now() });
        }
        Ok(())
    }

    async fn dead_letter(&self, envelope: &Envelope) -> Result<(), Failure> {
        self.dead_letters().push(envelope.clone());
        Ok(())
    }
}
