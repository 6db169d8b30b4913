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
}

/// How many runs of each kind a refresh reads again, and how long each rests in between.
const REFRESH_LIMITS: [(Watch, usize, Duration); 3] = [
    (Watch::Moving, 40, Duration::ZERO),
    (Watch::Stuck, 10, Duration::from_secs(4)),
    (Watch::Quiet, 5, Duration::from_secs(10)),
];

pub struct Board {
    table: Table,
    days: u32,
    index: Index,
    /// `None` is a run whose record is gone or can't be read.
    readings: HashMap<RunId, Option<Reading>>,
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
}

impl Board {
    pub fn new(table: Table, days: u32) -> Self {
        Self { table, days, index: Index::default(), readings: HashMap::new() }
    }

    pub async fn refresh(&mut self) -> Result<(), Failure> {
        self.index.refresh(&self.table, self.days, MAX_RUNS).await?;
        let listed: HashSet<&RunId> = self.index.ids.iter().collect();
        self.readings.retain(|id, _| listed.contains(id));

        let unread = self.index.ids.iter().filter(|id| !self.readings.contains_key(id));
        let unread: Vec<RunId> = unread.take(UNREAD_PER_REFRESH).cloned().collect();
        let due = self.due();
        self.read(&unread).await?;
        self.read(&[due, self.replaced_by(&unread)].concat()).await
    }

    /// Reads one run now, without waiting for its turn.
    pub async fn follow(&mut self, id: &RunId) -> Result<Option<Row>, Failure> {
        self.read(std::slice::from_ref(id)).await?;
        Ok(self.reading(id).map(|reading| reading.row.clone()))
    }

    pub fn snapshot(&self) -> Snapshot<'_> {
        let readings = || self.index.ids.iter().map(|id| self.readings.get(id));
        let now = self.table.now();
        Snapshot {
            rows: readings().flatten().flatten().map(|reading| &reading.row).collect(),
            from: first_day(now, self.days),
            now,
            unread: readings().filter(Option::is_none).count(),
            unreadable: readings().flatten().filter(|reading| reading.is_none()).count(),
            cut: self.index.cut,
        }
    }

    fn reading(&self, id: &RunId) -> Option<&Reading> {
        self.readings.get(id)?.as_ref()
    }

    async fn read(&mut self, ids: &[RunId]) -> Result<(), Failure> {
        let reads = ids.iter().map(|id| read(&self.table, id, self.reading(id).cloned())).collect();
        let readings = fan_out(reads).await?;
        self.readings.extend(ids.iter().cloned().zip(readings));
        Ok(())
    }

    fn due(&self) -> Vec<RunId> {
        let now = self.table.now();
        let pick = |(kind, most, rest): (Watch, usize, Duration)| {
            let is_due = |reading: &&Reading| watch(reading) == Some(kind) && now.since(reading.at) >= rest;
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

fn watch(reading: &Reading) -> Option<Watch> {
    let Reading { run, row, at, .. } = reading;
    match (row.standing, row.state) {
        _ if row.stage.is_some() || at.since(run.started) < JUST_STARTED => Some(Watch::Moving),
        (Standing::Current, State::Decided(Verdict::Approve)) => Some(Watch::Quiet),
        (Standing::Current, _) => Some(Watch::Stuck),
        (_, State::Stopped) if *at <= run.deadline => Some(Watch::Quiet),
        _ => None,
    }
}
