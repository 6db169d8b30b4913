//! Remembered answers, each stored under the request that it answered.

use gavel_ids::Digest;
use gavel_pipeline::{Failure, Key, PayloadRef, Retention, Table, TaskId};
use serde::{Deserialize, Serialize};

use crate::{LookedAt, Opinion, Run, scope};

/// One request has an answer for each set of results that its look-ups have had. Only the latest few are kept.
const MOST_ANSWERS: usize = 4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Memo {
    pub ballot: TaskId,
    /// The whole [`Answered`](crate::Answered).
    pub answered: PayloadRef,
    /// The opinion has only the keys of its findings, since those are on record already.
    pub opinion: Opinion,
    #[serde(default)]
    pub looked_at: Vec<LookedAt>,
    /// The [`Task::tree`](crate::Task::tree) that its look-ups were all served from.
    #[serde(default)]
    pub tree: Option<Digest>,
}

impl Memo {
    pub fn key(run: &Run, request: &Digest) -> Key {
        Key::new(format!("answers#{}#{request}", scope(&run.target.repository)), "memos")
    }

    /// Newest first.
    pub async fn list(table: &Table, run: &Run, request: &Digest) -> Result<Vec<Self>, Failure> {
        Ok(table.get(&Self::key(run, request)).await?.unwrap_or_default())
    }

    pub async fn record(&self, table: &Table, run: &Run, request: &Digest) -> Result<(), Failure> {
        let add = |old: Option<Vec<Self>>| {
            let others = old.into_iter().flatten().filter(|other| other.looked_at != self.looked_at);
            Ok(Vec::from_iter([self.clone()].into_iter().chain(others).take(MOST_ANSWERS)))
        };
        table.update(&Self::key(run, request), Retention::Source, add).await.map(drop)
    }
}
