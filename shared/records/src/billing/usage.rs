//! The bill: one record for every model call, kept by day.

use std::collections::BTreeSet;

use gavel_pipeline::{Failure, Key, Repository, Retention, RunId, Table, Time};
use serde::{Deserialize, Serialize};

use crate::Run;

/// Under this prefix a run lists the days after its deadline on which it made calls, such as for a dispute.
const LATER_DAY: &str = "billed#";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    pub run: RunId,
    pub repository: Repository,
    /// `None` for a run that is not of a pull request.
    pub pull: Option<u64>,
    pub model: String,
    /// Includes cached tokens.
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Millionths of a dollar. `None` for a model without a price.
    pub microdollars: Option<u64>,
    pub started: Time,
    pub finished: Time,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub calls: u32,
    /// The calls that `microdollars` leaves out.
    pub unpriced_calls: u32,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub microdollars: u64,
}

#[derive(Serialize, Deserialize)]
struct BilledCall {
    #[serde(flatten)]
    call: Call,
    /// Set while `call` is only an estimate. The estimate counts on the bill from this time on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    due: Option<Time>,
}

/// A call's place on the bill, taken before it is made, so that a worker that dies leaves an estimate there.
#[must_use]
pub struct OpenCall {
    key: Key,
    estimate: Call,
}

impl OpenCall {
    /// The estimate counts if the call is neither closed nor cancelled by `due`.
    pub async fn record(table: &Table, run: &Run, estimate: Call, due: Time) -> Result<Self, Failure> {
        let (key, day) = (estimate.new_key(), estimate.started.day());
        if day > run.deadline.day() {
            table.put(&Run::key(&run.id, format!("{LATER_DAY}{day}")), &day, Retention::Record).await?;
        }
        table.put(&key, &BilledCall { call: estimate.clone(), due: Some(due) }, Retention::Record).await?;
        Ok(Self { key, estimate })
    }

    pub async fn close(self, table: &Table, call: &Call) -> Result<(), Failure> {
        table.put(&self.key, call, Retention::Record).await
    }

    /// For a call that cost nothing. It is overwritten, since not every function that calls a model may delete.
    pub async fn cancel(self, table: &Table) -> Result<(), Failure> {
        table.put(&self.key, &BilledCall { call: self.estimate, due: Some(Time(u64::MAX)) }, Retention::Source).await
    }
}

impl Call {
    pub async fn record(&self, table: &Table) -> Result<(), Failure> {
        table.put(&self.new_key(), self, Retention::Record).await
    }

    fn new_key(&self) -> Key {
        Key::new(format!("usage#{}", self.started.day()), format!("{}#{:016x}", self.run, fastrand::u64(..)))
    }

    /// The calls that started on a UTC day such as `2027-01-31`.
    pub async fn of_day(table: &Table, day: &str) -> Result<Vec<Self>, Failure> {
        Self::list(table, day, "").await
    }

    pub async fn of_run(table: &Table, run: &Run) -> Result<Vec<Self>, Failure> {
        let mut days = BTreeSet::from([run.started.day(), run.deadline.min(table.now()).day()]);
        if table.now().day() > run.deadline.day() {
            days.extend(table.list::<String>(&Run::key(&run.id, "").partition, LATER_DAY).await?);
        }
        let mut calls = Vec::new();
        for day in days {
            calls.extend(Self::list(table, &day, &format!("{}#", run.id)).await?);
        }
        Ok(calls)
    }

    async fn list(table: &Table, day: &str, prefix: &str) -> Result<Vec<Self>, Failure> {
        let billed: Vec<BilledCall> = table.list(&format!("usage#{day}"), prefix).await?;
        let counted = billed.into_iter().filter(|one| one.due.is_none_or(|due| due <= table.now()));
        Ok(counted.map(|one| one.call).collect())
    }

    pub fn tally(&self) -> Tally {
        Tally {
            calls: 1,
            unpriced_calls: self.microdollars.is_none().into(),
            input_tokens: self.input_tokens,
            output_tokens: self.output_tokens,
            microdollars: self.microdollars.unwrap_or(0),
        }
    }
}

impl Tally {
    /// `None` if any call had no price.
    pub fn dollars(&self) -> Option<f64> {
        (self.unpriced_calls == 0).then_some(self.microdollars as f64 / 1e6)
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Tally>>(tallies: I) -> Tally {
        tallies.fold(Tally::default(), |a, b| Tally {
            calls: a.calls.saturating_add(b.calls),
            unpriced_calls: a.unpriced_calls.saturating_add(b.unpriced_calls),
            input_tokens: a.input_tokens.saturating_add(b.input_tokens),
            output_tokens: a.output_tokens.saturating_add(b.output_tokens),
            microdollars: a.microdollars.saturating_add(b.microdollars),
        })
    }
}
