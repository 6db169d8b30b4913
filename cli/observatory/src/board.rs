//! The runs of the last days, kept fresh at a bounded cost: a refresh reads only so many runs of each kind,
//! those that have waited longest first, however many the table holds.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::time::Duration;

use gavel_pipeline::{Failure, RunId, Table, Time};
use gavel_records::Run;
use gavel_verdict::Verdict;

use crate::index::{Index, first_day};
use crate::row::Reading;
use crate::{Row, Standing, State, fan_out};

const MAX_RUNS: usize = 2_000;
const UNREAD_PER_REFRESH: usize = 150;
/// A run is recorded a moment before its pull request names it, so until then it only looks superseded.
const JUST_STARTED: Duration = Duration::from_secs(15);

/// How closely a run is followed.
#[derive(Clone, Copy, PartialEq)]
enum Watch {
    Moving,
    /// A waiver, an approval or an override may let it pass.
    Stuck,
    /// It may yet be merged or lose an approval, or one of its calls may yet be billed.
    Quiet,
    /// It is superseded, merged or closed. The ruling on a dispute may still be billed to it.
    Past,
}

/// How many runs of each kind a refresh reads again, and how long each rests in between.
const REFRESH_LIMITS: [(Watch, usize, Duration); 4] = [
    (Watch::Moving, 40, Duration::ZERO),
    (Watch::Stuck, 10, Duration::from_secs(4)),
    (Watch::Quiet, 5, Duration::from_secs(10)),
    (Watch::Past, 2, Duration::from_mins(1)),
];

#[derive(Default)]
pub struct Board {
    days: u32,
    index: Index,
    /// `None` is a run whose record is gone or can't be read.
    readings: HashMap<RunId, Option<Reading>>,
    replaced: Option<Time>,
}

pub struct Snapshot<'a> {
    /// Newest first.
    pub rows: Vec<&'a Row>,
    pub from: Time,
    pub now: Time,
    /// Later refreshes will read these.
    pub unread: usize,
    pub unreadable: usize,
    /// The period has older runs than these.
    pub cut: bool,
    /// When the store was last found to be another one.
    pub replaced: Option<Time>,
}

impl Board {
    pub fn new(days: u32) -> Self {
        Self { days, ..Self::default() }
    }

    pub async fn refresh(&mut self, table: &Table) -> Result<(), Failure> {
        if self.has_lost_newest_run(table).await? {
            *self = Self { replaced: Some(table.now()), ..Self::new(self.days) };
        }
        self.index.refresh(table, self.days, MAX_RUNS).await?;
        let listed: HashSet<&RunId> = self.index.ids.iter().collect();
        self.readings.retain(|id, _| listed.contains(id));

        let unread = self.index.ids.iter().filter(|id| !self.readings.contains_key(id));
        let unread: Vec<RunId> = unread.take(UNREAD_PER_REFRESH).cloned().collect();
        let due = self.due(table.now());
        self.read(table, &unread).await?;
        self.read(table, &[due, self.replaced_by(&unread)].concat()).await
    }

    /// Nothing deletes a recent run, so a store that lacks this one is another store, or an earlier copy.
    async fn has_lost_newest_run(&self, table: &Table) -> Result<bool, Failure> {
        let Some(newest) = self.index.ids.iter().find(|id| self.reading(id).is_some()) else { return Ok(false) };
        Ok(table.store.get(&Run::key(newest, "run")).await?.is_none())
    }

    /// Reads one run now, without waiting for its turn.
    pub async fn follow(&mut self, table: &Table, id: &RunId) -> Result<Option<Row>, Failure> {
        if Run::find(table, id).await?.is_none() {
            return Ok(None);
        }
        self.read(table, std::slice::from_ref(id)).await?;
        Ok(self.reading(id).map(|reading| reading.row.clone()))
    }

    pub fn snapshot(&self) -> Snapshot<'_> {
        let readings = || self.index.ids.iter().map(|id| self.readings.get(id));
        let now = self.index.read_at();
        Snapshot {
            rows: readings().flatten().flatten().map(|reading| &reading.row).collect(),
            from: first_day(now, self.days),
            now,
            unread: readings().filter(Option::is_none).count(),
            unreadable: readings().flatten().filter(|reading| reading.is_none()).count(),
            cut: self.index.cut,
            replaced: self.replaced,
        }
    }

    fn reading(&self, id: &RunId) -> Option<&Reading> {
        self.readings.get(id)?.as_ref()
    }

    async fn read(&mut self, table: &Table, ids: &[RunId]) -> Result<(), Failure> {
        let reads = ids.iter().map(|id| read(table, id, self.reading(id).cloned())).collect();
        let readings = fan_out(reads).await?;
        self.readings.extend(ids.iter().cloned().zip(readings));
        Ok(())
    }

    fn due(&self, now: Time) -> Vec<RunId> {
        let pick = |(kind, most, rest): (Watch, usize, Duration)| {
            let is_due = |reading: &&Reading| watch(reading) == kind && now.since(reading.at) >= rest;
            let mut due: Vec<&Reading> = self.readings.values().flatten().filter(is_due).collect();
            due.sort_by_key(|reading| (reading.at, Reverse(reading.run.started)));
            due.into_iter().take(most).map(|reading| reading.run.id.clone())
        };
        REFRESH_LIMITS.into_iter().flat_map(pick).collect()
    }

    /// The runs that these later ones on the same pull requests may have superseded.
    fn replaced_by(&self, new: &[RunId]) -> Vec<RunId> {
        let new: Vec<&Run> = new.iter().filter_map(|id| Some(&self.reading(id)?.run)).collect();
        let is_replaced = |old: &&Reading| {
            let replaces = |run: &&Run| run.started > old.run.started && run.target == old.run.target;
            old.row.standing != Standing::Superseded && new.iter().any(replaces)
        };
        self.readings.values().flatten().filter(is_replaced).map(|old| old.run.id.clone()).collect()
    }
}

/// One damaged run must not hide the others, so only a failure of the store itself is an error.
pub(crate) async fn read(table: &Table, id: &RunId, earlier: Option<Reading>) -> Result<Option<Reading>, Failure> {
    let reading = match earlier {
        Some(earlier) => earlier.again(table).await,
        None => async { Reading::of(table, Run::load(table, id).await?).await }.await,
    };
    match reading {
        Err(failure) if failure.is_permanent() => table.store.get(&Run::key(id, "run")).await.map(|_| None),
        reading => reading.map(Some),
    }
}

fn watch(reading: &Reading) -> Watch {
    let Reading { run, row, at, .. } = reading;
    match (row.standing, row.state) {
        _ if row.stage.is_some() || at.since(run.started) < JUST_STARTED => Watch::Moving,
        (Standing::Current, State::Decided(Verdict::Approve)) => Watch::Quiet,
        (Standing::Current, _) => Watch::Stuck,
        (_, State::Stopped) if *at <= run.deadline => Watch::Quiet,
        _ => Watch::Past,
    }
}
