//! The queues of every stage, in one process. A message is delivered until it is done or dead-lettered.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use async_trait::async_trait;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use gavel_pipeline::{Delivery, Disposition, Envelope, Failure, Patience, Queue, Worker, deliver};
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore};

const RECEIVES_TO_GIVE_UP: u32 = 2;

#[derive(Default)]
pub struct LocalQueue {
    messages: Mutex<Messages>,
    arrival: Notify,
}

#[derive(Default)]
struct Messages {
    waiting: VecDeque<Envelope>,
    dead: Vec<Envelope>,
    done: usize,
}

impl Messages {
    fn finished(&self) -> usize {
        self.done.saturating_sub(self.dead.len())
    }
}

impl LocalQueue {
    pub fn new() -> Self {
        Self::default()
    }

    /// Works until no message is left, on at most `parallel` at a time. One that is waiting takes no place.
    ///
    /// Messages for the same task take turns, so that none waits out another's claim. One for a stage that has no
    /// worker is dead-lettered.
    pub async fn drain(&self, workers: &[Arc<dyn Worker>], patience: Patience, parallel: usize) {
        let places = Semaphore::new(parallel.clamp(1, Semaphore::MAX_PERMITS));
        let mut turns: HashMap<String, Arc<Semaphore>> = HashMap::new();
        let mut running = FuturesUnordered::new();
        loop {
            let arrived = std::mem::take(&mut self.messages.lock().waiting);
            for envelope in arrived {
                let task = format!("{} {} {}", envelope.stage, envelope.run, envelope.task);
                let turn = turns.entry(task).or_insert_with(|| Arc::new(Semaphore::new(1))).clone();
                match workers.iter().find(|worker| worker.stage() == envelope.stage) {
                    Some(worker) => running.push(self.see_through(worker.as_ref(), envelope, patience, &places, turn)),
                    None => self.messages.lock().dead.push(envelope),
                }
            }
            if running.is_empty() {
                return;
            }
            tokio::select! {
                _ = running.next() => {}
                () = self.arrival.notified() => {}
            }
        }
    }

    pub fn dead_letters(&self) -> Vec<Envelope> {
        self.messages.lock().dead.clone()
    }

    async fn see_through(
        &self,
        worker: &dyn Worker,
        envelope: Envelope,
        patience: Patience,
        places: &Semaphore,
        turn: Arc<Semaphore>,
    ) {
        let mut delivery = Delivery { envelope, receives: 1 };
        // This limit plays the part of SQS's redrive policy. It ends a message whose failure can't even be recorded.
        while delivery.receives <= patience.receives.saturating_add(RECEIVES_TO_GIVE_UP) {
            let place = (turn.acquire().await, places.acquire().await);
            let finished = self.messages.lock().finished();
            let Disposition::Again(wait) = deliver(worker, self, &delivery, patience).await else {
                return self.messages.lock().done += 1;
            };
            drop(place);
            tokio::time::sleep(wait).await;
            // If other messages are finishing, this one only lost a race for a rate limit, so the try is not counted.
            let is_racing = self.messages.lock().finished() > finished && delivery.receives > 1;
            delivery.receives += u32::from(!is_racing);
        }
        self.messages.lock().dead.push(delivery.envelope);
    }
}

#[async_trait]
impl Queue for LocalQueue {
    async fn send(&self, envelopes: &[Envelope]) -> Result<(), Failure> {
        self.messages.lock().waiting.extend(envelopes.iter().cloned());
        self.arrival.notify_one();
        Ok(())
    }

    async fn dead_letter(&self, envelope: &Envelope) -> Result<(), Failure> {
        self.messages.lock().dead.push(envelope.clone());
        Ok(())
    }
}
