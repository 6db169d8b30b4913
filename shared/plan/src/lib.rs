//! Plans a run: reads the whole change, accounts for every file, and sends out what is not remembered.

mod applicable;
mod assign;
mod earlier;
mod forecast;
mod history;
mod imports;
mod intent;
mod local;
mod planner;
mod questions;
mod reuse;
mod routing;
mod settings;
mod shards;
mod source;
mod standards;
mod tasks;
mod worker;

pub use applicable::authority_paths;
pub use forecast::{ANSWER_TOKENS, Estimate, Forecast};
pub use gavel_ledger::{BaseEdit, QuotedFile};
pub use history::History;
pub use local::LocalRun;
pub use planner::Planner;
pub use routing::unshown_parts;
pub use settings::Settings;
pub use source::{Source, Sources};
pub use standards::{Blobs, BrokenPolicy, Standards};
pub use worker::CLAIM;
