//! A write that GitHub can't make idempotent. Its intent is recorded first; after any unclear end, its marker is
//! looked for before it is tried again; and once it is recorded as done, no list that leaves it out can undo that.

use std::time::Duration;

use gavel_github::User;
use gavel_pipeline::{Failure, Key, Retention, Seen, Table, Time, digest};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::LEASE;

/// How long a write that reported failure is given to show up after all.
const SETTLE: Duration = Duration::from_secs(15);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum State<T> {
    /// It may still land until then.
    Started(Time),
    Done(T),
}

pub struct Effect<'a> {
    table: &'a Table,
    name: String,
}

pub enum Looked<T> {
    Landed(T),
    /// It has not landed, and nothing that is under way could still make it.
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

    /// Anyone can paste a marker, so only one that ends a text of Gavel's own counts.
    pub fn is_in(&self, body: &str, writer: Option<&User>, own_login: &str) -> bool {
        writer.is_some_and(|writer| writer.login == own_login) && body.trim_end().ends_with(&self.marker())
    }

    pub async fn once<T: Serialize + DeserializeOwned>(
        &self,
        find: impl Future<Output = Result<Option<T>, Failure>>,
        write: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let seen = match self.look(find).await? {
            Looked::Landed(landed) => return Ok(landed),
            Looked::Absent(seen) => seen,
        };
        let started = self.swap(seen, &State::<T>::Started(self.table.now() + LEASE)).await?;
        match write.await {
            Ok(written) => self.swap(started, &State::Done(&written)).await.map(|_| written),
            Err(failure) => {
                // If this is lost, the next try only waits longer.
                let _shortened = self.swap(started, &State::<T>::Started(self.table.now() + SETTLE)).await;
                Err(failure)
            }
        }
    }

    pub async fn look<T: Serialize + DeserializeOwned>(
        &self,
        find: impl Future<Output = Result<Option<T>, Failure>>,
    ) -> Result<Looked<T>, Failure> {
        let (state, seen) = self.table.read::<State<T>>(&self.key()).await?;
        let until = match state {
            None => return Ok(Looked::Absent(seen)),
            Some(State::Done(landed)) => return Ok(Looked::Landed(landed)),
            Some(State::Started(until)) => until,
        };
        // Only a look that began after that time can show that it never landed.
        let left = until.since(self.table.now());
        match find.await? {
            Some(landed) => self.swap(seen, &State::Done(&landed)).await.map(|_| Looked::Landed(landed)),
            None if left.is_zero() => Ok(Looked::Absent(seen)),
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
