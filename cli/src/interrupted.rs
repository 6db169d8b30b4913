//! Ends the reviews on this machine that were cut short, and keeps the blockers that they had received.
//!
//! A review holds a file lock, which the system frees however the process ends. So a review that is still at work in
//! another process is never taken for an interrupted one.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::PathBuf;

use anyhow::Context;
use gavel_local::LocalQueue;
use gavel_pipeline::{Failure, RunId, Table};
use gavel_records::{Halt, Open, Progress, Run};

use crate::place;

/// Shows other processes that a run is at work, until it is dropped.
pub struct RunLock {
    id: RunId,
    _file: File,
}

impl RunLock {
    /// Must come before the run starts.
    pub async fn take(table: &Table, id: &RunId) -> anyhow::Result<Self> {
        let path = lock_path(id)?;
        let file = File::create(&path).and_then(|file| file.lock().map(|()| file));
        let lock = Self { id: id.clone(), _file: file.with_context(|| format!("{} can't be locked", path.display()))? };
        Open { run: id.clone(), moved: table.now() }.record(table).await?;
        Ok(lock)
    }

    pub async fn end_run(self, table: &Table) -> Result<(), Failure> {
        end(table, &self.id).await
    }
}

impl Drop for RunLock {
    fn drop(&mut self) {
        remove_lock(&self.id);
    }
}

/// Ends each run whose process has gone.
pub async fn end_abandoned(table: &Table) -> anyhow::Result<()> {
    for Open { run, .. } in Open::list(table).await? {
        if !is_at_work(&run)? {
            end(table, &run).await.with_context(|| format!("the interrupted run {run} can't be ended"))?;
            remove_lock(&run);
        }
    }
    Ok(())
}

/// A run with no decision becomes a hold. It stays on the list of open runs until its blockers are on record.
async fn end(table: &Table, id: &RunId) -> Result<(), Failure> {
    if Progress::load(table, id).await?.decided.is_none()
        && let Some(run) = Run::find(table, id).await?
    {
        salvage(table, &run).await?;
        Progress::halt(table, &LocalQueue::new(), id, Halt { stage: None, cause: "it was interrupted".into() }).await?;
    }
    Open::close(table, id).await
}

async fn salvage(table: &Table, run: &Run) -> Result<(), Failure> {
    gavel_migration::upgrade_run(table, &LocalQueue::new(), run).await?;
    gavel_memory::enter_unfinished(table, run).await
}

fn is_at_work(id: &RunId) -> anyhow::Result<bool> {
    let path = lock_path(id)?;
    match File::open(&path).map_err(TryLockError::Error).and_then(|file| file.try_lock_shared()) {
        Ok(()) => Ok(false),
        Err(TryLockError::WouldBlock) => Ok(true),
        Err(TryLockError::Error(error)) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(TryLockError::Error(error)) => Err(error).with_context(|| format!("{} can't be read", path.display())),
    }
}

fn lock_path(id: &RunId) -> anyhow::Result<PathBuf> {
    Ok(place::state_directory()?.join(format!("run-{id}.lock")))
}

/// An empty file that is left behind does no harm.
fn remove_lock(id: &RunId) {
    let _ = lock_path(id).map(fs::remove_file);
}
