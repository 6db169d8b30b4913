//! Brings what format 1 stored into today's form. No other crate knows of that format.
//!
//! Each record is converted when a run first needs it, and every step is safe to repeat. The old records are left to
//! expire. Remembered answers are not converted, so each open change is read once more.

mod codes;
mod format_1;
mod ledger;
mod run;

pub use codes::upgrade_findings;
pub use ledger::{rounds, upgrade_ledger};
pub use run::{upgrade_pull, upgrade_run};
