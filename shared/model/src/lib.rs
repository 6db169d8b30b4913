//! Model providers. Nothing here knows of runs, the store or Lambda.

mod call;
mod efforts;
mod env;
mod id;
mod prices;
mod providers;
mod roster;

pub use call::{CacheLife, Completion, Model, Request, StopReason, Usage};
pub use efforts::Efforts;
pub use gavel_verdict::Effort;
pub use id::{InvalidModelId, ModelId, Provider};
pub use prices::Prices;
pub use providers::{Activity, Keys, Providers, has_thinking_tag, installed_agents};
pub use roster::Roster;
