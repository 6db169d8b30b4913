//! `gavel runs`

use std::process::ExitCode;

use clap::Args;
use gavel_observatory::{Blockers, Counts, Listing, MAX_SEARCHED, Row, Standing, State};
use gavel_verdict::{Verdict, count};

use super::columns::{self, Cell};
use super::{Window, blockers, change};
use crate::output::{self, Format, Tone};
use crate::place::{PlaceArgs, server_directory};

const REASON_COLUMNS: usize = 60;

#[derive(Args)]
pub struct Runs {
    #[command(flatten)]
    window: Window,
    /// Only the runs of this repository
    #[arg(long, value_name = "OWNER/NAME")]
    repo: Option<String>,
    /// Count the blockers that were fixed, waived or withdrawn, by reviewer, severity and cited principle
    #[arg(long)]
    findings: bool,
    /// The most runs to list, or with --findings the most waivers
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    limit: u16,
    #[command(flatten)]
    place: PlaceArgs,
    #[command(flatten)]
    format: Format,
}

impl Runs {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let (table, days) = (self.place.open().await?.table(), self.window.days);
        let limit = if self.findings { MAX_SEARCHED } else { self.limit.into() };
        let listing = Listing::read(&table, days, self.repo.as_deref(), limit).await?;
        let of = self.repo.as_ref().map(|name| format!(" of {name}")).unwrap_or_default();
        let period = format!("{of} in the last {}", count(days as usize, "day"));
        if self.findings {
            let counted = Blockers::of(&listing.runs);
            self.format.print(&counted, |page| {
                if counted.total == Counts::default() {
                    page.line(Tone::Plain, format!("No blockers{period}."));
                } else {
                    blockers::draw(page, &counted, self.limit.into());
                }
            })?;
        } else {
            self.format.print(&listing, |page| {
                if listing.runs.is_empty() {
                    page.line(Tone::Plain, format!("No runs{period}."));
                } else {
                    let headings = ["RUN", "STARTED (UTC)", "CHANGE", "STATE", "TOOK", "COST", "WHY"];
                    columns::draw(page, headings, 4..6, listing.runs.iter().map(cells).collect());
                }
            })?;
        }
        if listing.runs.is_empty() {
            output::note(format!("runs were read from: {}", self.place.name()?));
            if !self.place.names_gate() && server_directory()?.is_served() {
                output::note("--server lists those of this machine's server");
            }
        }
        if listing.cut && !self.findings && listing.runs.len() + listing.unreadable == limit {
            output::note("there are older runs; raise --limit to see them");
        } else if listing.cut {
            output::note(format!("only the newest {MAX_SEARCHED} runs were searched"));
        }
        if listing.unreadable > 0 {
            output::note(format!("{} can't be read from the store", count(listing.unreadable, "run")));
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn cells(row: &Row) -> [Cell; 7] {
    let cost = match (row.cost.unpriced_calls, row.cost.microdollars as f64 / 1e6) {
        (0, dollars) => format!("${dollars:.4}"),
        (unpriced, _) if unpriced == row.cost.calls => "unpriced".into(),
        (_, dollars) => format!(">=${dollars:.4}"),
    };
    let reason = output::harmless(row.reason.as_deref().unwrap_or_default());
    [
        (Tone::Faint, row.id.to_string()),
        (Tone::Plain, row.started.timestamp().strftime("%F %R").to_string()),
        (Tone::Strong, change(&row.repository, &row.subject)),
        state(row),
        (Tone::Plain, row.verdict_ms.map(span).unwrap_or_default()),
        (Tone::Plain, cost),
        (Tone::Plain, console::truncate_str(&reason, REASON_COLUMNS, "...").into()),
    ]
}

/// In the units of the observatory's page.
fn span(ms: u64) -> String {
    let rounded = |unit: f64| match ms as f64 / unit {
        short if short < 10.0 => (short * 10.0).round() / 10.0,
        long => long.round(),
    };
    match ms {
        ..1_000 => format!("{ms} ms"),
        1_000..59_500 => format!("{} s", rounded(1e3)),
        59_500..7_200_000 => format!("{} min", rounded(6e4)),
        _ => format!("{} h", rounded(3.6e6).round()),
    }
}

fn state(row: &Row) -> Cell {
    let name = match (row.state, row.stage, row.answers) {
        (State::Running, Some(stage), Some((answered, planned))) => format!("in {stage} {answered}/{planned}"),
        (State::Running, Some(stage), None) => format!("in {stage}"),
        (state, ..) => state.name().into(),
    };
    let tone = match row.state {
        State::Decided(Verdict::Approve) => Tone::Good,
        State::Decided(Verdict::RequestChanges) => Tone::Bad,
        State::Decided(Verdict::Hold) | State::Overdue => Tone::Wary,
        State::Running | State::Stopped => Tone::Plain,
    };
    match row.standing {
        Standing::Current => (tone, name),
        Standing::Merged => (tone, format!("{name} (merged)")),
        Standing::Closed => (Tone::Faint, format!("{name} (closed)")),
        Standing::Superseded => (Tone::Faint, format!("{name} (superseded)")),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_short_time_is_not_shown_as_zero() {
        let shown = [26, 1_000, 1_260, 24_400, 59_500, 90_000, 1_500_000, 7_200_000].map(super::span);
        assert_eq!(shown, ["26 ms", "1 s", "1.3 s", "24 s", "1 min", "1.5 min", "25 min", "2 h"]);
    }
}
