//! The commands that only read the store: the observatory, the list of runs and the bill.

mod blockers;
mod columns;
mod observe;
mod runs;
mod usage;

use clap::Args;
use gavel_observatory::MAX_DAYS;
pub use observe::Observe;
pub use runs::Runs;
pub use usage::Usage;

#[derive(Args)]
struct Window {
    /// How many UTC days to cover, ending today
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_DAYS)))]
    days: u32,
}

/// Such as `acme/widgets#12` or `widgets main`.
fn change(repository: &str, subject: &str) -> String {
    format!("{repository}{}{subject}", if subject.starts_with('#') { "" } else { " " })
}
