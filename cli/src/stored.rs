//! Finds a stored run, by its id or as the latest.

use std::time::Duration;

use gavel_pipeline::{Retention, RunId, Table, Time};
use gavel_records::Run;

use crate::error::hinted;

const DAY: Duration = Duration::from_hours(24);

pub async fn find(table: &Table, id: &RunId) -> anyhow::Result<Run> {
    let hint = "`gavel runs` lists them; a gate's run needs --server or --stack NAME, and a local one needs neither";
    Run::find(table, id).await?.ok_or_else(|| hinted(format!("there is no run {id}"), hint))
}

/// The newest run that fits, among those whose source is still kept.
pub async fn latest(table: &Table, fits: impl Fn(&Run) -> bool) -> anyhow::Result<Option<Run>> {
    for days in 0..=Retention::Source.span().as_secs() / DAY.as_secs() {
        let day = Time(table.now().0.saturating_sub(days * DAY.as_millis() as u64)).day();
        for id in Run::of_day(table, &day).await?.iter().rev() {
            if let Some(run) = Run::find(table, id).await?.filter(&fits) {
                return Ok(Some(run));
            }
        }
    }
    Ok(None)
}
