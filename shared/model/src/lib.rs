//! Model providers and prompts.

mod call;
mod env;
mod id;
mod prices;
mod providers;
mod roster;

pub use call::{Completion, Model, Request, Stop, Usage};
pub use id::{InvalidModelId, ModelId, Provider};
pub use prices::Prices;
pub use providers::{Keys, Providers, installed_agents};
pub use roster::Roster;
