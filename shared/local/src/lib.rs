//! Local git, the SQLite store and the in-process queue.

mod git;
mod overlay;
mod queue;
mod sqlite;

pub use git::{Branch, Commit, Git, Tree, WorkingTree};
pub use overlay::Overlay;
pub use queue::LocalQueue;
pub use sqlite::SqliteStore;
