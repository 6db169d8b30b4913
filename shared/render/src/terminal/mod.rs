//! Text for a terminal. Text from diffs, models and files can't drive the terminal or pose as Gavel's own.

mod appeal;
mod brief;
mod page;
mod report;

pub use page::{Page, Tone, escape_controls, harmless};
pub use report::{bill, findings, headline, panel, raw, reasons, report, stored_report, tone};
