//! Everything that Gavel says on GitHub. Code writes every headline; outside text is masked and stays text.

mod account;
mod check;
mod comments;
mod findings;
mod markdown;

pub use account::{advisory, review};
pub use check::{cancelled, check, waiting_for};
pub use comments::{diagnoses, follow_up, mention, reply};
