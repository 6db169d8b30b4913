//! Typed, versioned records over a [`Store`]. An expired record reads as absent, whenever the store deletes it.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Clock, Expect, FORMAT_VERSION, Failure, Item, Key, Retention, Store, Time, Written};

const UPDATE_TRIES: usize = 8;

#[derive(Clone)]
pub struct Table {
    pub store: Arc<dyn Store>,
    pub clock: Arc<dyn Clock>,
}

/// The version that a read saw. A write with it succeeds only if nobody has written since.
#[derive(Clone, Copy, Debug)]
pub struct Seen(Option<u64>);

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    record: T,
}

pub(crate) fn encode<T: Serialize>(record: &T) -> Result<Vec<u8>, Failure> {
    serde_json::to_vec(&Versioned { version: FORMAT_VERSION, record })
        .map_err(|error| Failure::permanent("a record could not be encoded").caused_by(error))
}

pub(crate) fn decode<T: DeserializeOwned>(name: &str, data: &[u8]) -> Result<T, Failure> {
    let unreadable = |error| Failure::permanent(format!("the stored record {name} can't be read")).caused_by(error);
    let stored = serde_json::from_slice::<Versioned<T>>(data);
    let version = match &stored {
        Ok(stored) => stored.version,
        Err(_) => serde_json::from_slice::<Versioned<serde::de::IgnoredAny>>(data).map_err(unreadable)?.version,
    };
    if version > FORMAT_VERSION {
        return Err(Failure::permanent(format!(
            "the stored record {name} has format {version}; upgrade Gavel to read it"
        )));
    }
    Ok(stored.map_err(unreadable)?.record)
}

impl Table {
    pub fn new(store: Arc<dyn Store>, clock: Arc<dyn Clock>) -> Self {
        Self { store, clock }
    }

    pub fn now(&self) -> Time {
        self.clock.now()
    }

    pub async fn get<T: DeserializeOwned>(&self, key: &Key) -> Result<Option<T>, Failure> {
        Ok(self.read(key).await?.0)
    }

    pub async fn read<T: DeserializeOwned>(&self, key: &Key) -> Result<(Option<T>, Seen), Failure> {
        let item = self.store.get(key).await?;
        let seen = Seen(item.as_ref().map(|item| item.revision));
        let live = item.filter(|item| item.expires > self.now());
        Ok((live.map(|item| decode(&key.partition, &item.data)).transpose()?, seen))
    }

    pub async fn list<T: DeserializeOwned>(&self, partition: &str, prefix: &str) -> Result<Vec<T>, Failure> {
        let items = self.store.list(partition, prefix).await?;
        let now = self.now();
        items.iter().filter(|(_, item)| item.expires > now).map(|(_, item)| decode(partition, &item.data)).collect()
    }

    /// For records with one writer or one possible value. Never mix it with conditional writes on one key.
    pub async fn put<T: Serialize>(&self, key: &Key, record: &T, keep: Retention) -> Result<(), Failure> {
        let item = Item { data: encode(record)?, revision: 0, expires: self.now() + keep.span() };
        self.store.put(key, item, Expect::Anything).await.map(drop)
    }

    /// Writes only if the record is still as `seen`, and returns what a read would now see.
    pub async fn swap<T: Serialize>(
        &self,
        key: &Key,
        seen: Seen,
        record: &T,
        keep: Retention,
    ) -> Result<Option<Seen>, Failure> {
        let revision = seen.0.map_or(1, |revision| revision + 1);
        let item = Item { data: encode(record)?, revision, expires: self.now() + keep.span() };
        let written = self.store.put(key, item, seen.0.map_or(Expect::Absent, Expect::Revision)).await?;
        Ok((written == Written::Yes).then_some(Seen(Some(revision))))
    }

    /// Applies `change` atomically and returns the record as it then stands.
    ///
    /// `change` may run again on its own result, since a write can land and still be reported as a conflict.
    pub async fn update<T: Serialize + DeserializeOwned + Clone + PartialEq>(
        &self,
        key: &Key,
        keep: Retention,
        mut change: impl FnMut(Option<T>) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        for _ in 0..UPDATE_TRIES {
            let (before, seen) = self.read::<T>(key).await?;
            let after = change(before.clone())?;
            if before.as_ref() == Some(&after) || self.swap(key, seen, &after, keep).await?.is_some() {
                return Ok(after);
            }
        }
        Err(Failure::retry(format!("too many writers on {}", key.partition)))
    }

    /// True if the record is still kept, but would expire well before one that is written now.
    pub async fn needs_renewal(&self, key: &Key, keep: Retention) -> Result<bool, Failure> {
        let (item, now) = (self.store.get(key).await?, self.now());
        Ok(item.is_some_and(|item| item.expires > now && item.expires + keep.margin() < now + keep.span()))
    }

    /// Makes the record outlive one that is written now. It stays as it is, so no other writer is disturbed.
    pub async fn renew(&self, key: &Key, keep: Retention) -> Result<(), Failure> {
        let (now, until) = (self.now(), self.now() + keep.span());
        if let Some(item) = self.store.get(key).await?.filter(|item| item.expires > now && item.expires < until) {
            let unchanged = Expect::Revision(item.revision);
            // A conflict means that it has just been written, and so renewed.
            let _either = self.store.put(key, Item { expires: until + keep.margin(), ..item }, unchanged).await?;
        }
        Ok(())
    }

    /// Stores the record unless the key already has one, and returns whichever is stored.
    pub async fn first<T>(&self, key: &Key, record: &T, keep: Retention) -> Result<T, Failure>
    where
        T: Serialize + DeserializeOwned + Clone + PartialEq,
    {
        if self.swap(key, Seen(None), record, keep).await?.is_some() {
            return Ok(record.clone());
        }
        self.update(key, keep, |stored| Ok(stored.unwrap_or_else(|| record.clone()))).await
    }
}
