//! Each version on which a finding is open, kept as long as the finding so that a later one can be compared with it.

use gavel_ids::digest;
use gavel_ledger::{Version, VersionId};
use gavel_pipeline::{Failure, Key, PayloadRef, Retention};
use gavel_records::scope;

use crate::Entries;

impl Entries<'_> {
    fn version_key(self, id: &VersionId) -> Key {
        Key::new(format!("version#{}#{}", scope(self.repository), digest(id)), "files")
    }

    pub async fn version(self, id: &VersionId) -> Result<Option<Version>, Failure> {
        match self.table.get(&self.version_key(id)).await? {
            Some(stored) => self.table.load_if_kept(&stored).await,
            None => Ok(None),
        }
    }

    pub async fn keep_version(self, id: &VersionId, version: &Version) -> Result<(), Failure> {
        let stored = self.table.save(version, Retention::Record).await?;
        self.table.put(&self.version_key(id), &stored, Retention::Record).await
    }

    pub(crate) async fn renew_version(self, id: &VersionId) -> Result<(), Failure> {
        if let Some(stored) = self.table.get::<PayloadRef>(&self.version_key(id)).await? {
            self.table.renew_payload(&stored).await?;
        }
        self.table.renew(&self.version_key(id), Retention::Record).await
    }
}
