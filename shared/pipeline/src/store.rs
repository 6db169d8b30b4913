//! The store port: strongly consistent reads, and writes that can be made conditional.

use async_trait::async_trait;

use crate::{Failure, Time};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub partition: String,
    pub sort: String,
}

impl Key {
    pub fn new(partition: impl Into<String>, sort: impl Into<String>) -> Self {
        Self { partition: partition.into(), sort: sort.into() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    pub data: Vec<u8>,
    pub revision: u64,
    /// A store may delete the item at any time after this, and may round this time to seconds.
    pub expires: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expect {
    Anything,
    Absent,
    Revision(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Written {
    Yes,
    /// The item was not as expected, and is unchanged.
    Conflict,
}

#[async_trait]
pub trait Store: Send + Sync {
    async fn get(&self, key: &Key) -> Result<Option<Item>, Failure>;

    async fn put(&self, key: &Key, item: Item, expect: Expect) -> Result<Written, Failure>;

    async fn delete(&self, key: &Key) -> Result<(), Failure>;

    /// Every item of a partition whose sort key starts with `prefix`, in sort-key order.
    async fn list(&self, partition: &str, prefix: &str) -> Result<Vec<(String, Item)>, Failure>;

    /// Atomically adds to a counter that starts at zero and returns the total, or changes nothing and returns
    /// `None` if the total would pass `ceiling`. Never applied twice for one call. Counters are not [`Item`]s.
    async fn add(&self, key: &Key, amount: i64, ceiling: i64, expires: Time) -> Result<Option<i64>, Failure>;

    /// Waits until the store fails in a way that only a person can mend, such as a full disk.
    async fn broken(&self) -> Failure {
        std::future::pending().await
    }

    /// When this process started, if it is the only one that works on the store, as `gavel serve` is.
    /// Whatever another process left unfinished there, it has died.
    fn sole_process(&self) -> Option<Time> {
        None
    }
}
