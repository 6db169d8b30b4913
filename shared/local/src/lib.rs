//! Local git, the SQLite store and the in-process queue.

mod git;
mod overlay;
mod queue;
mod sqlite {
    pub mod export;
    mod fault;
    pub mod messages;
    pub mod store;
}

pub use git::{Branch, Commit, Git, Tree, WorkingTree};
pub use overlay::Overlay;
pub use queue::LocalQueue;
pub use sqlite::export::Counter;
pub use sqlite::messages::Message;
pub use sqlite::store::SqliteStore;
