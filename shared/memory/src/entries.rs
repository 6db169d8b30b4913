//! One record for each finding of a repository. It is only written conditionally, and after the ties that lead to it.

use futures::future::try_join_all;
use gavel_ids::Digest;
use gavel_ledger::Entry;
use gavel_pipeline::{Failure, Key, Repository, Retention, Table};
use gavel_records::{FAN_OUT, scope};

/// Leaves room below DynamoDB's limit for an item.
const MOST_BYTES: usize = 350_000;
const TRIES: usize = 8;

#[derive(Clone, Copy)]
pub struct Entries<'a> {
    pub table: &'a Table,
    pub repository: &'a Repository,
}

impl Entries<'_> {
    fn key(self, finding: &Digest) -> Key {
        Key::new(format!("finding#{}#{finding}", scope(self.repository)), "entry")
    }

    pub async fn find(self, key: &Digest) -> Result<Option<Entry>, Failure> {
        self.table.get(&self.key(key)).await
    }

    /// Loads these findings' entries in order, and skips those that have expired.
    pub async fn load(self, keys: impl IntoIterator<Item = &Digest>) -> Result<Vec<Entry>, Failure> {
        let (keys, mut entries) = (Vec::from_iter(keys), Vec::new());
        for keys in keys.chunks(FAN_OUT) {
            entries.extend(try_join_all(keys.iter().map(|key| self.find(key))).await?.into_iter().flatten());
        }
        Ok(entries)
    }

    /// `change` may run more than once. If it returns nothing, nothing is stored.
    pub async fn update(self, key: &Digest, change: impl Fn(Option<Entry>) -> Option<Entry>) -> Result<(), Failure> {
        for _ in 0..TRIES {
            let (before, seen) = self.table.read::<Entry>(&self.key(key)).await?;
            let Some(mut after) = change(before.clone()).filter(|after| before.as_ref() != Some(after)) else {
                return Ok(());
            };
            while after.sightings.len() > 2 && serde_json::to_vec(&after).is_ok_and(|json| json.len() > MOST_BYTES) {
                after.sightings.remove(1);
            }
            let is_new = |sighting: &&_| before.as_ref().is_none_or(|before| !before.sightings.contains(sighting));
            self.tie(
                key,
                after
                    .sightings
                    .iter()
                    .filter(is_new)
                    .filter(|sighting| !sighting.is_merged || !sighting.branches.is_empty()),
            )
            .await?;
            if self.table.swap(&self.key(key), seen, &after, Retention::Record).await?.is_some() {
                return Ok(());
            }
        }
        Err(Failure::retry("other runs kept writing a finding's record"))
    }

    /// Like [`Self::update`], for a finding that is on record.
    pub async fn edit(self, key: &Digest, edit: impl Fn(&mut Entry)) -> Result<(), Failure> {
        let change = |entry: Option<Entry>| {
            let mut entry = entry?;
            edit(&mut entry);
            Some(entry)
        };
        self.update(key, change).await
    }

    /// Renews these findings with their ties and versions, so that they don't expire before a record written now.
    pub async fn renew(self, keys: impl IntoIterator<Item = &Digest>) -> Result<(), Failure> {
        for entry in self.load(keys).await? {
            self.tie(&entry.key, &entry.sightings).await?;
            for sighting in entry.open() {
                self.renew_version(&sighting.version).await?;
            }
            self.table.renew(&self.key(&entry.key), Retention::Record).await?;
        }
        Ok(())
    }
}
