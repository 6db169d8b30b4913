//! What models are told, and the one way to call one: reserved from the budgets first, and billed after.

mod appeal;
mod asker;
mod authority;
mod conversation;
#[cfg(feature = "lambda")]
mod lambda;
mod meter;
mod probe;
pub mod prompt;
mod request;
mod served;

pub use appeal::{APPEAL, appeal_prompt, appeal_request};
pub use asker::{Asked, Asker};
pub use authority::{AuthorityDoc, citations};
pub use conversation::{Conversation, Ending, Talk};
pub use meter::Meter;
pub use probe::{NO_VALID_REVIEW, PROBE_TIMEOUT, probe};
pub use request::{MAX_TOKENS, task_request, task_schema};
