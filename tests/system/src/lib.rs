//! All of Gavel in one process: the real stages and the real GitHub client, over a store and a queue in memory,
//! the fake GitHub, a scripted model and a clock that only a test moves.

mod answers;
mod clock;
mod model;
mod queue;
mod redelivery;
mod role;
mod shown;
mod stages;
mod store;
mod world;

pub use answers::{
    Answer, Finding, abstain, approve, as_said, critical, high, list, look_up, low, medium, read, refuted,
    request_changes, search,
};
pub use clock::TestClock;
pub use model::{Call, Purpose, Reply, ScriptedModel};
pub use queue::{MemoryQueue, Message};
pub use shown::{Shown, gavel_comments};
pub use stages::{FAST, Ports, STRONG, Stages, default_settings};
pub use store::MemoryStore;
pub use world::{Setup, World};

/// Where a repository's policy is.
pub const POLICY: &str = ".github/gavel.toml";

fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
