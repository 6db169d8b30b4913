//! Reads the store for people: the observatory's page, the list of runs and the bill.
//!
//! Nothing here writes to the store or scans it, and text from a change or a model leaves it masked.

mod bill;
mod blocker;
mod blockers;
mod board;
mod charts;
mod detail;
mod excerpt;
mod guard;
mod index;
mod listing;
mod page;
mod period;
mod row;
mod server;
mod timeline;

pub use bill::{Bill, BillLine, Sums};
pub use blocker::Blocker;
pub use blockers::{Blockers, Counts, Group, Waived};
pub use board::{Board, Snapshot};
pub use charts::Charts;
pub use detail::Detail;
pub use index::MAX_DAYS;
pub use listing::{Listing, MAX_SEARCHED};
pub use period::Period;
pub use row::{Row, Standing, State};
pub use server::{Observatory, Source};

use futures::{StreamExt, TryStreamExt, stream};
use gavel_pipeline::Failure;

/// The results in order, with only a few reads in flight at once.
async fn fan_out<T>(reads: Vec<impl Future<Output = Result<T, Failure>>>) -> Result<Vec<T>, Failure> {
    stream::iter(reads).buffered(gavel_records::FAN_OUT).try_collect().await
}
