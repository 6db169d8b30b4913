//! The store and the queues as the stages see them: a call that fails waits, and is made again until it works.
//!
//! So a full disk pauses the work where it stands. No answer that was paid for is dropped, and no run is held for it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use gavel_local::SqliteStore;
use gavel_pipeline::{Clock, Envelope, Expect, Failure, Item, Key, Queue, Store, SystemClock, Time, Written};
use tokio::sync::Notify;

use crate::StoredQueue;

const BETWEEN_TRIES: Duration = Duration::from_secs(1);
/// As large as the largest item.
const TRIAL_BYTES: usize = 400 * 1024;

pub(crate) struct ServerStore {
    pub sqlite: Arc<SqliteStore>,
    queue: StoredQueue,
    /// Tells the runner that a message was sent.
    pub arrival: Notify,
    started: Time,
    is_failing: AtomicBool,
}

impl ServerStore {
    /// The caller holds the directory's lock.
    pub fn new(sqlite: SqliteStore) -> Self {
        let (queue, started) = (StoredQueue::new(sqlite), SystemClock.now());
        Self { sqlite: queue.sqlite.clone(), queue, arrival: Notify::new(), started, is_failing: false.into() }
    }

    pub fn is_failing(&self) -> bool {
        self.is_failing.load(Ordering::Relaxed)
    }

    /// A store that has failed counts as working again once it takes a large write.
    pub async fn watch_for_recovery(&self) -> ! {
        let key = Key::new("server", "trial");
        loop {
            tokio::time::sleep(BETWEEN_TRIES).await;
            if !self.is_failing() {
                continue;
            }
            let item = Item { data: vec![1; TRIAL_BYTES], revision: 0, expires: Time(0) };
            if self.sqlite.put(&key, item, Expect::Anything).await.is_ok() && self.sqlite.delete(&key).await.is_ok() {
                self.is_failing.store(false, Ordering::Relaxed);
                tracing::info!("the store works again");
            }
        }
    }

    pub async fn until_done<T, F: Future<Output = Result<T, Failure>>>(&self, call: impl Fn() -> F) -> T {
        loop {
            match call().await {
                Ok(done) => return done,
                Err(failure) if !self.is_failing.swap(true, Ordering::Relaxed) => {
                    tracing::error!(%failure, "work is paused, and webhooks are refused");
                }
                Err(_) => {}
            }
            tokio::time::sleep(BETWEEN_TRIES).await;
        }
    }

    /// Waits until every write so far would outlast a power cut.
    pub async fn flush(&self) {
        let flush = async || {
            let sqlite = self.sqlite.clone();
            let flushed = tokio::task::spawn_blocking(move || sqlite.flush()).await;
            flushed.map_err(|_| Failure::retry("the server is stopping"))?
        };
        self.until_done(flush).await;
    }
}

#[async_trait]
impl Store for ServerStore {
    async fn get(&self, key: &Key) -> Result<Option<Item>, Failure> {
        Ok(self.until_done(|| self.sqlite.get(key)).await)
    }

    async fn put(&self, key: &Key, item: Item, expect: Expect) -> Result<Written, Failure> {
        Ok(self.until_done(|| self.sqlite.put(key, item.clone(), expect)).await)
    }

    async fn delete(&self, key: &Key) -> Result<(), Failure> {
        self.until_done(|| self.sqlite.delete(key)).await;
        Ok(())
    }

    async fn list(&self, partition: &str, prefix: &str) -> Result<Vec<(String, Item)>, Failure> {
        Ok(self.until_done(|| self.sqlite.list(partition, prefix)).await)
    }

    async fn add(&self, key: &Key, amount: i64, ceiling: i64, expires: Time) -> Result<Option<i64>, Failure> {
        Ok(self.until_done(|| self.sqlite.add(key, amount, ceiling, expires)).await)
    }

    fn sole_process(&self) -> Option<Time> {
        Some(self.started)
    }
}

#[async_trait]
impl Queue for ServerStore {
    async fn send(&self, envelopes: &[Envelope]) -> Result<(), Failure> {
        self.until_done(|| self.queue.send(envelopes)).await;
        self.arrival.notify_one();
        Ok(())
    }

    async fn dead_letter(&self, envelope: &Envelope) -> Result<(), Failure> {
        self.until_done(|| self.queue.dead_letter(envelope)).await;
        Ok(())
    }
}
