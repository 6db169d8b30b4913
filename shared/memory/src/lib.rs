//! Keeps a repository's findings in the store. The rules are in `gavel_ledger`; this only reads and writes for them.

mod enter;
mod entries;
mod merged;
mod recall;
mod ties;
mod versions;
mod waivers;

pub use enter::{enter, enter_carried, enter_unfinished};
pub use entries::Entries;
pub use merged::settle_merged;
pub use recall::{Memory, answered_keys, recall_planned, recall_unread};
pub use waivers::Waivers;
