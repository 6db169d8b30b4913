//! A report as Markdown or terminal text. `wording` chooses the headline and the next step for both.

pub mod markdown;
pub mod terminal;
pub mod wording;
pub mod workflow;
