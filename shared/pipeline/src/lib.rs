//! The mechanisms that every stage shares.
//!
//! Any message may arrive twice, late or out of order, and any stage may die between two steps.
//! What is here makes each of those harmless, over any [`Store`] and [`Queue`].

mod claim;
mod clock;
mod envelope;
mod failure;
mod metric;
mod payload;
mod queue;
mod repository;
mod retention;
mod store;
mod table;
mod worker;

pub use claim::{Claim, Lease, Step};
pub use clock::{Clock, SystemClock, Time};
pub use envelope::{Envelope, EventId, RunId, Stage, TaskId};
pub use failure::{Failure, FailureKind, Recovery};
pub use metric::{METRIC_TARGET, Metric};
pub use payload::PayloadRef;
pub use queue::{DeadLetter, Queue};
pub use repository::Repository;
pub use retention::Retention;
pub use store::{Expect, Item, Key, Store, Written};
pub use table::{Seen, Table};
pub use worker::{Delivery, Disposition, MAX_RECEIVES, Patience, Worker, deliver};

/// Every envelope, record and payload carries this, so that a later release can tell what it reads.
pub const FORMAT_VERSION: u32 = 2;
