//! A store for planning a review that won't be made: it reads what is kept, and keeps its own writes in memory.

use async_trait::async_trait;
use gavel_pipeline::{Expect, Failure, Item, Key, Store, Time, Written};

use crate::SqliteStore;

/// Deletions and counters see only its own writes, and nobody else can spoil a condition.
pub struct Overlay {
    kept: SqliteStore,
    written: SqliteStore,
}

impl Overlay {
    pub fn on(kept: SqliteStore) -> Result<Self, Failure> {
        Ok(Self { kept, written: SqliteStore::in_memory()? })
    }
}

#[async_trait]
impl Store for Overlay {
    async fn get(&self, key: &Key) -> Result<Option<Item>, Failure> {
        match self.written.get(key).await? {
            None => self.kept.get(key).await,
            item => Ok(item),
        }
    }

    async fn put(&self, key: &Key, item: Item, _expect: Expect) -> Result<Written, Failure> {
        self.written.put(key, item, Expect::Anything).await
    }

    async fn delete(&self, key: &Key) -> Result<(), Failure> {
        self.written.delete(key).await
    }

    async fn list(&self, partition: &str, prefix: &str) -> Result<Vec<(String, Item)>, Failure> {
        let mut items = std::collections::BTreeMap::from_iter(self.kept.list(partition, prefix).await?);
        items.extend(self.written.list(partition, prefix).await?);
        Ok(items.into_iter().collect())
    }

    async fn add(&self, key: &Key, amount: i64, ceiling: i64, expires: Time) -> Result<Option<i64>, Failure> {
        self.written.add(key, amount, ceiling, expires).await
    }
}
