//! An answer is stored as soon as it comes, so a failure or a kill after that neither loses it nor pays for it again.

use gavel_ids::{Digest, digest};
use gavel_pipeline::{Failure, Key, PayloadRef, Retention, RunId, Table, TaskId};

use crate::{Answered, Attempt, PlannedTask, Run, Task, Turn, scope};

/// What a task's reviewer has said so far: its look-ups, its answer, and then the repair too.
pub struct Received;

impl Received {
    fn key(run: &RunId, task: &TaskId) -> Key {
        Run::key(run, format!("first#{task}"))
    }

    pub async fn record(table: &Table, run: &RunId, task: &TaskId, answered: &Answered) -> Result<PayloadRef, Failure> {
        let stored = table.save(answered, Retention::Source).await?;
        table.put(&Self::key(run, task), &stored, Retention::Source).await?;
        Ok(stored)
    }

    /// Refers to an [`Answered`].
    pub async fn find(table: &Table, run: &RunId, task: &TaskId) -> Result<Option<PayloadRef>, Failure> {
        table.get(&Self::key(run, task)).await
    }

    /// The task's result or, if it has not finished, what it has received.
    pub async fn latest(table: &Table, run: &RunId, task: &TaskId) -> Result<Option<PayloadRef>, Failure> {
        match PlannedTask::answer(table, run, task).await? {
            Some(result) => Ok(Some(result)),
            None => Self::find(table, run, task).await,
        }
    }
}

/// A first answer that waits for its repair. If its run is cut short, the next run with the same shard goes on from it.
pub struct Unrepaired<'a> {
    table: &'a Table,
    key: Key,
}

impl<'a> Unrepaired<'a> {
    pub fn of(table: &'a Table, run: &Run, task: &Task, turns: &[Turn]) -> Self {
        let served: Vec<_> = Turn::served(turns).map(|served| served.looked_at().digest).collect();
        let asked: Vec<_> = task.questions().map(|earlier| (earlier.id, &earlier.key)).collect();
        // The policy decides which answers need a repair.
        let shard = digest(&(task.request(), served, asked, &run.policy));
        Self { table, key: Key::new(format!("unrepaired#{}#{shard}", scope(&run.target.repository)), "first") }
    }

    pub async fn find(&self) -> Result<Option<Attempt>, Failure> {
        let Some(stored) = self.table.get(&self.key).await? else { return Ok(None) };
        Ok(self.table.load_if_kept::<Answered>(&stored).await?.and_then(|first| first.attempts.into_iter().next()))
    }

    /// `first` refers to an [`Answered`].
    pub async fn record(&self, first: &PayloadRef) -> Result<(), Failure> {
        self.table.put(&self.key, first, Retention::Source).await
    }

    pub async fn forget(&self) -> Result<(), Failure> {
        self.table.store.delete(&self.key).await
    }
}

/// An answer that asked for look-ups, filed under its prompt. Any run that comes to the same prompt goes on from it.
pub struct StoredTurn<'a> {
    table: &'a Table,
    key: Key,
}

impl<'a> StoredTurn<'a> {
    pub fn of(table: &'a Table, run: &Run, prompt: &Digest) -> Self {
        Self { table, key: Key::new(format!("turn#{}#{prompt}", scope(&run.target.repository)), "answer") }
    }

    pub async fn find(&self) -> Result<Option<Attempt>, Failure> {
        let Some(stored) = self.table.get(&self.key).await? else { return Ok(None) };
        self.table.load(&stored).await.map(Some)
    }

    pub async fn record(&self, attempt: &Attempt) -> Result<(), Failure> {
        let stored = self.table.save(attempt, Retention::Source).await?;
        self.table.first(&self.key, &stored, Retention::Source).await.map(drop)
    }
}
