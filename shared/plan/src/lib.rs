//! Plans a run: reads the whole change, accounts for every file, and sends out what is not remembered.

mod applicable;
mod assign;
mod differences;
mod dispute;
mod forecast;
mod imports;
mod local;
mod planner;
mod questions;
mod recall;
mod recheck;
mod routing;
mod rulings;
mod settings;
mod source;
mod standards;
mod tasks;
mod worker;
mod workload;

pub use applicable::authority_paths;
pub use forecast::{ANSWER_TOKENS, Estimate, Forecast};
pub use gavel_ledger::QuotedFile;
pub use local::LocalRun;
pub use planner::Planner;
pub use routing::unshown_parts;
pub use rulings::{change_of, no_ruling};
pub use settings::Settings;
pub use source::{Source, Sources};
pub use standards::{Blobs, BrokenPolicy, Standards};
pub use worker::CLAIM;
