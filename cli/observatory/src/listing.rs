//! The newest runs, read once. Only the runs that are listed are read in full.

use gavel_pipeline::{Failure, RunId, Table};
use gavel_records::{FAN_OUT, Run};
use serde::Serialize;

use crate::index::Index;
use crate::{Row, board, fan_out};

/// The index does not name repositories, so finding one's runs means reading each run.
pub const MAX_SEARCHED: usize = 10_000;

#[derive(Debug, Default, Serialize)]
pub struct Listing {
    /// Newest first.
    pub runs: Vec<Row>,
    /// The period has more runs than were listed or searched.
    pub cut: bool,
    pub unreadable: usize,
}

impl Listing {
    pub async fn read(table: &Table, days: u32, repository: Option<&str>, limit: usize) -> Result<Self, Failure> {
        let mut index = Index::default();
        index.refresh(table, days, if repository.is_some() { MAX_SEARCHED } else { limit }).await?;
        let ids = match repository {
            Some(name) => in_repository(table, &index.ids, name, limit).await?,
            None => index.ids,
        };
        let readings = fan_out(ids.iter().take(limit).map(|id| board::read(table, id, None)).collect()).await?;
        Ok(Self {
            cut: index.cut || ids.len() > limit,
            unreadable: readings.iter().filter(|reading| reading.is_none()).count(),
            runs: readings.into_iter().flatten().map(|reading| reading.row).collect(),
        })
    }
}

/// Stops once it has more than `limit`.
async fn in_repository(table: &Table, ids: &[RunId], name: &str, limit: usize) -> Result<Vec<RunId>, Failure> {
    let mut found = Vec::new();
    for ids in ids.chunks(FAN_OUT * 4) {
        let runs = fan_out(ids.iter().map(|id| Run::find(table, id)).collect()).await?.into_iter().flatten();
        found.extend(runs.filter(|run| run.target.repository.name.eq_ignore_ascii_case(name)).map(|run| run.id));
        if found.len() > limit {
            break;
        }
    }
    Ok(found)
}
