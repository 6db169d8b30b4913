//! Everything that Gavel says on GitHub. Text from outside is masked, and can't act as Markdown.

mod appeal;
mod brief;
pub mod check;
mod comments;
mod escape;
mod findings;
mod page;
mod report;
mod ways;

pub use appeal::ruling;
pub use comments::{diagnoses, follow_up, mention, reply};
pub use findings::InlineComment;
pub use report::{advisory, review};
