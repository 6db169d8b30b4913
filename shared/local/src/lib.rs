//! The SQLite store and the in-process queue.

mod queue;
mod sqlite;

pub use queue::LocalQueue;
pub use sqlite::SqliteStore;
