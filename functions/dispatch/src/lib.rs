//! Turns events, commands and approvals into facts, and plans each run.
//! `events` says what each event leads to, `commands` carries out what people ask, and both rest on `sync`, which
//! makes a pull request's record agree with GitHub.
//!
//! An event only says where to look. The pull request is read again every time, so their order doesn't matter.

mod commands {
    pub mod answer;
    pub mod approvals;
    pub mod dispute;
    pub mod earlier_try;
    pub mod execute;
    pub mod explain;
    pub mod lift;
    pub mod on_issue;
    pub mod parse;
    pub mod receive;
    pub mod rights;
    pub mod waive;
}
mod events {
    pub mod ci_doctor;
    pub mod failure;
    pub mod handle;
    pub mod moved_branch;
    pub mod push;
}
mod sync {
    pub mod group;
    pub mod intent;
    pub mod merged;
    pub mod open;
    pub mod pull;
    pub mod retry;
    pub mod reviews;
    pub mod sections;
    pub mod stated;
    pub mod writers;
}
mod context;
mod github_source;
mod worker;

pub use commands::waive::{facts, waive};
pub use context::Dispatch;
pub use github_source::{GitHubSource, read_standards};
pub use sync::open::check_name;
pub use sync::stated::read_stated;
