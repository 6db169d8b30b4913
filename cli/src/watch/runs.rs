//! `gavel runs`

use std::process::ExitCode;

use clap::Args;
use gavel_observatory::{Listing, MAX_SEARCHED, Row, Standing, State};
use gavel_verdict::{Verdict, count};

use super::Window;
use super::columns::{self, Cell};
use crate::output::{self, Format, Tone};
use crate::place::PlaceArgs;

const REASON_COLUMNS: usize = 60;

#[derive(Args)]
pub struct Runs {
    #[command(flatten)]
    window: Window,
    /// Only the runs of this repository
    #[arg(long, value_name = "OWNER/NAME")]
    repo: Option<String>,
    /// The most runs to list
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    limit: u16,
    #[command(flatten)]
    place: PlaceArgs,
    #[command(flatten)]
    format: Format,
}

impl Runs {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let (table, days, limit) = (self.place.open().await?.table(), self.window.days, self.limit.into());
        let listing = Listing::read(&table, days, self.repo.as_deref(), limit).await?;
        self.format.print(&listing, |page| {
            if listing.runs.is_empty() {
                let of = self.repo.as_ref().map(|name| format!(" of {name}")).unwrap_or_default();
                page.line(Tone::Plain, format!("No runs{of} in the last {}.", count(days as usize, "day")));
            } else {
                let headings = ["RUN", "STARTED (UTC)", "CHANGE", "STATE", "TOOK", "COST", "WHY"];
                columns::draw(page, headings, 4..6, listing.runs.iter().map(cells).collect());
            }
        })?;
        if listing.cut && listing.runs.len() + listing.unreadable == limit {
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
        (Tone::Strong, format!("{}{}{}", row.repository, if row.pull.is_some() { "" } else { " " }, row.subject)),
        state(row),
        (Tone::Plain, row.verdict_ms.map(|ms| format!("{:.1}s", ms as f64 / 1e3)).unwrap_or_default()),
        (Tone::Plain, cost),
        (Tone::Plain, console::truncate_str(&reason, REASON_COLUMNS, "...").into()),
    ]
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
