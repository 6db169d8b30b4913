//! A store in memory, which refuses an item that DynamoDB would find too large.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use async_trait::async_trait;
use gavel_pipeline::{Expect, Failure, Item, Key, Store, Time, Written};

use crate::locked;

const MAX_ITEM_BYTES: usize = 400 * 1024;

#[derive(Default)]
pub struct MemoryStore {
    items: Mutex<BTreeMap<Key, Item>>,
    counters: Mutex<BTreeMap<Key, i64>>,
    touched: AtomicUsize,
}

impl MemoryStore {
    /// For a test to read or to damage.
    pub fn items(&self) -> MutexGuard<'_, BTreeMap<Key, Item>> {
        locked(&self.items)
    }

    /// How many items have been read or written since this was last called.
    pub fn take_touched(&self) -> usize {
        self.touched.swap(0, Relaxed)
    }
}

#[async_trait]
impl Store for MemoryStore {
    async fn get(&self, key: &Key) -> Result<Option<Item>, Failure> {
        self.touched.fetch_add(1, Relaxed);
        Ok(self.items().get(key).cloned())
    }

    async fn put(&self, key: &Key, item: Item, expect: Expect) -> Result<Written, Failure> {
        if key.partition.len() + key.sort.len() + item.data.len() > MAX_ITEM_BYTES {
            return Err(Failure::permanent(format!("an item of {} is larger than 400 KB", key.partition)));
        }
        self.touched.fetch_add(1, Relaxed);
        let mut items = self.items();
        let found = items.get(key).map_or(Expect::Absent, |item| Expect::Revision(item.revision));
        if expect != Expect::Anything && expect != found {
            return Ok(Written::Conflict);
        }
        items.insert(key.clone(), item);
        Ok(Written::Yes)
    }

    async fn delete(&self, key: &Key) -> Result<(), Failure> {
        self.items().remove(key);
        Ok(())
    }

    async fn list(&self, partition: &str, prefix: &str) -> Result<Vec<(String, Item)>, Failure> {
        let items = self.items();
        let from = items.range(Key::new(partition, prefix)..);
        let listed = from.take_while(|(key, _)| key.partition == partition && key.sort.starts_with(prefix));
        self.touched.fetch_add(listed.clone().count().max(1), Relaxed);
        Ok(listed.map(|(key, item)| (key.sort.clone(), item.clone())).collect())
    }

    async fn add(&self, key: &Key, amount: i64, ceiling: i64, _expires: Time) -> Result<Option<i64>, Failure> {
        let mut counters = locked(&self.counters);
        let counter = counters.entry(key.clone()).or_default();
        let total = counter.checked_add(amount).filter(|total| *total <= ceiling);
        *counter = total.unwrap_or(*counter);
        Ok(total)
    }
}
