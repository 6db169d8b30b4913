//! Which runs started lately, from the index by day. Only the newest minutes of it are read often.

use std::collections::HashSet;
use std::time::Duration;

use gavel_pipeline::{Failure, RunId, Table, Time};
use gavel_records::Run;

/// Records are kept for this many days.
pub const MAX_DAYS: u32 = 400;
pub(crate) const DAY_MS: u64 = 86_400_000;
/// The span that `Run::started_near` covers.
const NEAR_MS: u64 = 100_000;
/// A run can be indexed long after it started if its stage died, so the whole index is reread this often.
const READ_WHOLE_EVERY: Duration = Duration::from_mins(10);

#[derive(Default)]
pub(crate) struct Index {
    /// Newest first.
    pub ids: Vec<RunId>,
    /// There are older runs in the period.
    pub cut: bool,
    /// The times of the last full read and of the last read of any kind.
    read: Option<(Time, Time)>,
}

/// The start of the first of `days` UTC days that end today.
pub(crate) fn first_day(now: Time, days: u32) -> Time {
    Time((now.0 / DAY_MS + 1).saturating_sub(days.into()) * DAY_MS)
}

impl Index {
    pub async fn refresh(&mut self, table: &Table, days: u32, most: usize) -> Result<(), Failure> {
        let now = table.now();
        match self.read.filter(|(whole, _)| now.since(*whole) < READ_WHOLE_EVERY && whole.day() == now.day()) {
            Some((whole, last)) => {
                self.catch_up(table, last, now).await?;
                self.read = Some((whole, now));
            }
            None => *self = Self { ids: newest(table, now, days, most).await?, cut: false, read: Some((now, now)) },
        }
        self.cut |= self.ids.len() > most;
        self.ids.truncate(most);
        Ok(())
    }

    pub fn read_at(&self) -> Time {
        self.read.map(|(_, last)| last).unwrap_or_default()
    }

    async fn catch_up(&mut self, table: &Table, last: Time, now: Time) -> Result<(), Failure> {
        let mut recent = Vec::new();
        // One span further each way, for late entries and for a clock that is behind the stack's.
        for span in (last.0 / NEAR_MS).saturating_sub(1)..=now.0 / NEAR_MS + 1 {
            recent.extend(Run::started_near(table, Time(span * NEAR_MS)).await?);
        }
        let listed: HashSet<&RunId> = recent.iter().collect();
        self.ids.retain(|id| !listed.contains(id));
        self.ids.splice(0..0, recent.into_iter().rev());
        Ok(())
    }
}

/// Stops at the first day that brings the count past `most`.
async fn newest(table: &Table, now: Time, days: u32, most: usize) -> Result<Vec<RunId>, Failure> {
    let mut ids = Vec::new();
    for day in (first_day(now, days).0 / DAY_MS..=now.0 / DAY_MS).rev() {
        ids.extend(Run::of_day(table, &Time(day * DAY_MS).day()).await?.into_iter().rev());
        if ids.len() > most {
            break;
        }
    }
    Ok(ids)
}
