//! Remembers an answer under its request, and makes runs that ask the same at once share one answer.

use std::fs::{self, File};
use std::path::Path;

use gavel_ids::digest;
use gavel_ledger::Mention;
use gavel_memory::Entries;
use gavel_pipeline::{Failure, Key, PayloadRef, TaskId};
use gavel_records::{Answered, Memo, Opinion, Plan, Planned, Run, Served, Task, Turn};
use gavel_verdict::{Reply, Vote, undecided_vote};

use crate::claim::CLAIM;
use crate::review::Review;

impl Review {
    /// Runs `ask` while no other worker has the same request with the same questions.
    pub(crate) async fn alone<R>(
        &self,
        run: &Run,
        task: &Task,
        ask: impl Future<Output = Result<R, Failure>>,
    ) -> Result<R, Failure> {
        let owned: Vec<_> = owned(task).collect();
        let name = digest(&(Memo::key(run, &task.request()).partition, owned));
        match &self.locks {
            Some(directory) => locked(&directory.join(format!("call-{name}.lock")), ask).await,
            None => self.table.exclusively(&Key::new(format!("call#{name}"), "lease"), CLAIM, ask).await,
        }
    }

    /// The answer that another run has had since this one was planned, after the same look-ups.
    /// It answers no new question, so it serves only if this task's have been answered too.
    pub(crate) async fn raced(&self, run: &Run, task: &Task, turns: &[Turn]) -> Result<Option<PayloadRef>, Failure> {
        let looked_at: Vec<_> = Turn::served(turns).map(Served::looked_at).collect();
        let is_same = |memo: &Memo| memo.looked_at == looked_at && is_vote(&memo.opinion, run);
        let Some(memo) = Memo::list(&self.table, run, &task.request()).await?.into_iter().find(is_same) else {
            return Ok(None);
        };
        let asked = Entries { table: &self.table, repository: &run.target.repository }.load(owned(task)).await?;
        if !asked.is_empty() {
            let plan: Option<Plan> =
                self.table.load_if_whole(Planned::find(&self.table, &run.id).await?.map(|it| it.plan)).await?;
            let work = plan.and_then(|plan| Some(plan.work_of(&task.reviewer)?.0)).unwrap_or_default();
            if asked.iter().any(|entry| entry.recorded_standing(&work).is_none()) {
                return Ok(None);
            }
        }
        Ok(Some(memo.answered))
    }

    /// `stored` refers to `answered`, whose findings must be on record. An answer that is no vote will be asked for again.
    pub(crate) async fn remember(
        &self,
        (run, id, task): (&Run, &TaskId, &Task),
        Answered { opinion, turns, .. }: Answered,
        stored: PayloadRef,
    ) -> Result<(), Failure> {
        if !is_vote(&opinion, run) {
            return Ok(());
        }
        let mut opinion = Opinion { findings: Vec::new(), observations: Vec::new(), ..opinion };
        if let Reply::Cast(cast) = &mut opinion.reply {
            cast.summary.clear();
        }
        let looked_at = Turn::served(&turns).map(Served::looked_at).collect();
        let tree = task.tree.clone().filter(|_| Turn::unavailable(&turns).is_none());
        let memo = Memo { ballot: id.clone(), answered: stored, opinion, looked_at, tree };
        memo.record(&self.table, run, &task.request()).await
    }
}

fn is_vote(opinion: &Opinion, run: &Run) -> bool {
    undecided_vote(&opinion.reply, &run.policy) == Vote::Go
}

fn owned(task: &Task) -> impl Iterator<Item = &gavel_ids::Digest> {
    task.earlier.iter().filter(|earlier| matches!(earlier.mention, Mention::Owned(_))).map(|earlier| &earlier.key)
}

/// The system frees a file's lock however its process ends, so nobody waits for a review that was killed.
async fn locked<R>(path: &Path, work: impl Future<Output = Result<R, Failure>>) -> Result<R, Failure> {
    let unlockable = |error| Failure::permanent(format!("{} can't be locked", path.display())).caused_by(error);
    let _lock = loop {
        let file = File::create(path).map_err(unlockable)?;
        match file.try_lock() {
            Ok(()) => break file,
            Err(fs::TryLockError::WouldBlock) => tokio::time::sleep(std::time::Duration::from_millis(25)).await,
            Err(fs::TryLockError::Error(error)) => return Err(unlockable(error)),
        }
    };
    let result = work.await;
    // An empty file that is left behind does no harm.
    let _ = fs::remove_file(path);
    result
}
