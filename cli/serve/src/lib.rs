//! `gavel serve`: the stages that run in Lambda, in one process. Only what surrounds them is here: the public port,
//! queues in SQLite, keys in files, and the timer that starts `sweep`.

mod description;
mod directory;
mod github;
mod keys;
mod log;
mod port;
mod queue;
mod request;
mod runner;
mod schedule;
mod server;
mod stages;
mod store;
mod trees;
mod upkeep;

pub use description::{Description, PublicUrl};
pub use directory::{Directory, Lock, Move};
pub use github::CachedTokens;
pub use keys::{ModelKeys, variables_without_keys};
pub use queue::StoredQueue;
pub use request::Request;
pub use server::Server;
