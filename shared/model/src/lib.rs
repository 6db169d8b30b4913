//! Model providers and prompts.

mod call;
mod env;
mod id;
mod prices;
mod roster;

pub use call::{Completion, Model, Request, Stop, Usage};
pub use id::{InvalidModelId, ModelId, Provider};
pub use prices::Prices;
pub use roster::Roster;
