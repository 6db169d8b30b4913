//! At most one live worker holds a key, and a worker whose claim was taken over can no longer write to it.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Envelope, Failure, Key, Retention, Seen, Table, Time};

const SHORTEST_WAIT: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum State<R> {
    Held(Holder),
    Free,
    Done(R),
}

#[derive(Serialize, Deserialize)]
struct Holder {
    owner: u64,
    since: Time,
    until: Time,
    /// The store's [`sole_process`](crate::Store::sole_process) when the claim was made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    process: Option<Time>,
}

impl Holder {
    /// A server's claims end with its process, so neither a restart nor a move to a stack waits for them to expire.
    fn may_be_alive(&self, table: &Table) -> bool {
        self.until > table.now() && self.process == table.store.sole_process()
    }

    /// Most claims end quickly, so the wait starts short and grows with the claim's age.
    fn wait(&self, now: Time) -> Failure {
        let wait = now.since(self.since).min(self.until.since(now)).max(SHORTEST_WAIT);
        Failure::wait(wait, "another worker has this task")
    }
}

pub enum Claim<R> {
    Won(Lease),
    Done(R),
}

/// How far a task that may need another stage's help has come.
pub enum Step<R> {
    Done(R),
    /// The task goes on when this envelope has been sent and answered.
    HandOver(Envelope),
}

pub struct Lease {
    table: Table,
    key: Key,
    seen: Seen,
}

impl Table {
    /// Claims a task for `span`, which must outlast the function's time-out.
    /// While another worker holds it, this fails with a wait.
    pub async fn claim<R: Serialize + DeserializeOwned>(&self, key: &Key, span: Duration) -> Result<Claim<R>, Failure> {
        let owner = fastrand::u64(..);
        for _ in 0..3 {
            let (state, seen) = self.read::<State<R>>(key).await?;
            let now = self.now();
            let won = |seen| Claim::Won(Lease { table: self.clone(), key: key.clone(), seen });
            match state {
                Some(State::Done(result)) => return Ok(Claim::Done(result)),
                // Our own write landed, though the SDK's repeat of it reported a conflict.
                Some(State::Held(holder)) if holder.owner == owner => return Ok(won(seen)),
                Some(State::Held(holder)) if holder.may_be_alive(self) => return Err(holder.wait(now)),
                // Never claimed, released, or its holder died.
                _ => {}
            }
            let ours =
                State::<R>::Held(Holder { owner, since: now, until: now + span, process: self.store.sole_process() });
            if let Some(seen) = self.swap(key, seen, &ours, Retention::Source).await? {
                return Ok(won(seen));
            }
        }
        Err(Failure::wait(SHORTEST_WAIT, "other workers keep taking this task"))
    }

    /// Runs `work` unless its result is recorded already, and returns the recorded result.
    pub async fn once<R: Serialize + DeserializeOwned>(
        &self,
        key: &Key,
        span: Duration,
        work: impl Future<Output = Result<R, Failure>>,
    ) -> Result<R, Failure> {
        let lease = match self.claim(key, span).await? {
            Claim::Done(result) => return Ok(result),
            Claim::Won(lease) => lease,
        };
        match work.await {
            Ok(result) => lease.finish(&result).await.map(|()| result),
            Err(failure) => {
                lease.release().await;
                Err(failure)
            }
        }
    }

    /// Like [`Self::once`], but `work` may stop to hand over. The claim is free by then, so that the answer finds it so.
    pub async fn in_steps<R>(
        &self,
        key: &Key,
        span: Duration,
        work: impl Future<Output = Result<Step<R>, Failure>>,
    ) -> Result<Step<R>, Failure>
    where
        R: Serialize + DeserializeOwned,
    {
        let lease = match self.claim(key, span).await? {
            Claim::Done(result) => return Ok(Step::Done(result)),
            Claim::Won(lease) => lease,
        };
        let step = work.await;
        match &step {
            Ok(Step::Done(result)) => lease.finish(result).await?,
            _ => lease.release().await,
        }
        step
    }

    /// Runs `work` while no other worker holds `key`.
    pub async fn exclusively<R>(
        &self,
        key: &Key,
        span: Duration,
        work: impl Future<Output = Result<R, Failure>>,
    ) -> Result<R, Failure> {
        let Claim::Won(lease) = self.claim::<()>(key, span).await? else {
            return Err(Failure::permanent(format!("{} is a task, not a lease", key.partition)));
        };
        let result = work.await;
        lease.release().await;
        result
    }

    /// The recorded result of a task, if it has one.
    pub async fn result<R: DeserializeOwned>(&self, key: &Key) -> Result<Option<R>, Failure> {
        Ok(match self.get(key).await? {
            Some(State::Done(result)) => Some(result),
            _ => None,
        })
    }

    /// Like [`Self::result`], but fails with a wait while a worker holds the task.
    pub async fn awaited_result<R: DeserializeOwned>(&self, key: &Key) -> Result<Option<R>, Failure> {
        match self.get(key).await? {
            Some(State::Done(result)) => Ok(Some(result)),
            Some(State::Held(holder)) if holder.may_be_alive(self) => Err(holder.wait(self.now())),
            _ => Ok(None),
        }
    }

    /// How many of the tasks under a prefix have a result.
    pub async fn count_results(&self, partition: &str, prefix: &str) -> Result<usize, Failure> {
        let states: Vec<State<serde::de::IgnoredAny>> = self.list(partition, prefix).await?;
        Ok(states.iter().filter(|state| matches!(state, State::Done(_))).count())
    }
}

impl Lease {
    pub async fn finish<R: Serialize>(self, result: &R) -> Result<(), Failure> {
        match self.table.swap(&self.key, self.seen, &State::Done(result), Retention::Source).await? {
            Some(_) => Ok(()),
            None => Err(Failure::wait(SHORTEST_WAIT, "the claim expired and another worker took the task")),
        }
    }

    /// A release that fails only makes the next worker wait for the expiry.
    pub async fn release(self) {
        if let Err(failure) = self.table.swap(&self.key, self.seen, &State::<()>::Free, Retention::Source).await {
            tracing::warn!(%failure, "a claim was left to expire");
        }
    }
}
