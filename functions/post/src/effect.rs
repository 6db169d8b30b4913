//! Makes a GitHub write happen once. The intent is recorded before the write. If the result is unknown, the next try
//! first looks on GitHub for the write's marker. A write that is recorded as done is never repeated.

use std::time::Duration;

use gavel_github::User;
use gavel_ids::digest;
use gavel_pipeline::{Failure, Key, Retention, Seen, Table, Time};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::context::LEASE;

/// A write that reported failure may still appear on GitHub for this long.
const SETTLE: Duration = Duration::from_secs(15);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum State<T> {
    /// The write may still land until this time.
    Started(Time),
    /// The same, while a server's process is making the write. It ends sooner if that process dies.
    Serving {
        until: Time,
        process: Time,
    },
    Done(T),
}

pub struct Effect<'a> {
    table: &'a Table,
    name: String,
}

pub enum EffectStatus<T> {
    Landed(T),
    /// The write has not landed, and no earlier attempt still can.
    Absent(Seen),
}

impl<'a> Effect<'a> {
    /// The same parts always name the same effect.
    pub fn of(table: &'a Table, parts: &impl Serialize) -> Self {
        Self { table, name: digest(parts)[..32].to_owned() }
    }

    pub fn marked(&self, body: &str) -> String {
        format!("{body}\n\n{}", self.marker())
    }

    /// Anyone can paste a marker, so it counts only at the end of a text that Gavel itself wrote.
    pub fn is_in(&self, body: &str, writer: Option<&User>, own_login: &str) -> bool {
        writer.is_some_and(|writer| writer.login == own_login) && body.trim_end().ends_with(&self.marker())
    }

    pub async fn once<T: Serialize + DeserializeOwned>(
        &self,
        find: impl Future<Output = Result<Option<T>, Failure>>,
        write: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let seen = match self.status(find).await? {
            EffectStatus::Landed(landed) => return Ok(landed),
            EffectStatus::Absent(seen) => seen,
        };
        let (until, process) = (self.table.now() + LEASE, self.table.store.sole_process());
        let started = process.map_or(State::<T>::Started(until), |process| State::Serving { until, process });
        let started = self.swap(seen, &started).await?;
        match write.await {
            Ok(written) => self.swap(started, &State::Done(&written)).await.map(|_| written),
            Err(failure) => {
                // If this is lost, the next try only waits longer.
                let _shortened = self.swap(started, &State::<T>::Started(self.table.now() + SETTLE)).await;
                Err(failure)
            }
        }
    }

    pub async fn status<T: Serialize + DeserializeOwned>(
        &self,
        find: impl Future<Output = Result<Option<T>, Failure>>,
    ) -> Result<EffectStatus<T>, Failure> {
        let (state, seen) = self.table.read::<State<T>>(&self.key()).await?;
        let until = match state {
            None => return Ok(EffectStatus::Absent(seen)),
            Some(State::Done(landed)) => return Ok(EffectStatus::Landed(landed)),
            Some(State::Started(until)) => until,
            Some(State::Serving { until, process }) => match self.table.store.sole_process() {
                Some(restarted) if restarted != process => until.min(restarted + SETTLE),
                _ => until,
            },
        };
        // Only a search that starts after that time can prove that the write never landed.
        let left = until.since(self.table.now());
        match find.await? {
            Some(landed) => self.swap(seen, &State::Done(&landed)).await.map(|_| EffectStatus::Landed(landed)),
            None if left.is_zero() => Ok(EffectStatus::Absent(seen)),
            None => Err(Failure::wait(left, "an earlier write may still land")),
        }
    }

    async fn swap<T: Serialize>(&self, seen: Seen, state: &State<T>) -> Result<Seen, Failure> {
        let written = self.table.swap(&self.key(), seen, state, Retention::Record).await?;
        written.ok_or_else(|| Failure::wait(Duration::from_secs(1), "another worker is making this write"))
    }

    fn marker(&self) -> String {
        format!("<!-- gavel:{} -->", self.name)
    }

    fn key(&self) -> Key {
        Key::new(format!("effect#{}", self.name), "effect")
    }
}
