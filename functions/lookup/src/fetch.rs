//! Gets the blobs of a commit from GitHub in few requests, since the gate itself lives on the same rate limit.
//!
//! The merge base's archive comes first, because a change's own `.gitattributes` has no say in it. Nothing is kept
//! unless it hashes to an id in the commit's listing, so no archive can alter a file.

use std::collections::{BTreeSet, HashSet};
use std::io::{self, Cursor, Read};
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use gavel_github::Repo;
use gavel_pipeline::Failure;
use gavel_tree::{Pack, Tree, blob_id};
use tokio::sync::mpsc::{Receiver, channel};

/// Up to this many missing blobs are fetched one by one, and more are worth an archive.
const FEW_BLOBS: usize = 30;
/// The most unchanged files that are fetched one by one because archives leave them out. A look-up names the rest as
/// missing. Changed files have no such limit, or a pull request could hide some with its own `.gitattributes`.
const MAX_UNCHANGED_BLOBS: usize = 50;
const READS_AT_ONCE: usize = 8;
const BUFFERED_CHUNKS: usize = 32;

pub(crate) struct Fetch<'a> {
    pub repo: &'a Repo,
    pub tree: &'a Tree,
    pub pack: &'a Arc<Pack>,
    pub merge_base: &'a str,
    pub head: &'a str,
}

impl Fetch<'_> {
    /// Adds what it gives up on to `unarchived`.
    pub async fn fill(&self, unarchived: &mut HashSet<String>) -> Result<(), Failure> {
        let mut missing = self.missing(unarchived);
        if missing.len() > FEW_BLOBS || (missing.len() > 1 && self.pack.bytes() == 0) {
            self.add_archive(self.merge_base).await?;
            missing = self.missing(unarchived);
        }
        let mut changed = BTreeSet::new();
        if missing.len() > FEW_BLOBS {
            changed = self.repo.changed_blobs(self.merge_base, self.head).await?;
            if self.tree.missing().keys().filter(|id| changed.contains(*id)).count() > FEW_BLOBS {
                self.add_archive(self.head).await?;
            }
            missing = self.missing(unarchived);
        }
        let (changed, mut unchanged): (Vec<_>, Vec<_>) = missing.into_iter().partition(|id| changed.contains(id));
        let left_out = unchanged.split_off(MAX_UNCHANGED_BLOBS.min(unchanged.len()));
        self.add_blobs([changed, unchanged].concat()).await?;
        unarchived.extend(left_out);
        Ok(())
    }

    /// In a fixed order, so that every copy of the function leaves out the same files.
    fn missing(&self, unarchived: &HashSet<String>) -> BTreeSet<String> {
        self.tree.missing().into_keys().filter(|id| !unarchived.contains(id)).collect()
    }

    async fn add_archive(&self, commit: &str) -> Result<(), Failure> {
        let (sender, receiver) = channel(BUFFERED_CHUNKS);
        let (pack, wanted) = (self.pack.clone(), self.tree.missing());
        let download = Download { receiver, chunk: Cursor::default() };
        let unpacking = tokio::task::spawn_blocking(move || pack.add_archive(download, wanted));
        let (sent, unpacked) = (self.repo.archive(commit, sender).await, unpacking.await);
        sent.and(unpacked.map_err(|error| Failure::permanent("unpacking the archive broke off").caused_by(error))?)
    }

    async fn add_blobs(&self, ids: Vec<String>) -> Result<(), Failure> {
        let add = |id: String| async move {
            let blob = self.repo.blob(&id).await?.filter(|bytes| blob_id(bytes) == id);
            blob.map_or(Ok(()), |bytes| self.pack.add(&id, &bytes))
        };
        stream::iter(ids).map(add).buffer_unordered(READS_AT_ONCE).try_collect().await
    }
}

/// A download, for a thread that may block.
struct Download {
    receiver: Receiver<Vec<u8>>,
    chunk: Cursor<Vec<u8>>,
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.position() == self.chunk.get_ref().len() as u64 {
            let Some(chunk) = self.receiver.blocking_recv() else { return Ok(0) };
            self.chunk = Cursor::new(chunk);
        }
        self.chunk.read(buffer)
    }
}
