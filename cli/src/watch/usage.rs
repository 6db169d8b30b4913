//! `gavel usage`

use std::process::ExitCode;

use clap::Args;
use gavel_observatory::{Bill, Period, Sums};
use gavel_verdict::{count, listed};

use super::columns::{self, Cell};
use crate::output::{self, Format, Page, Tone};
use crate::place::PlaceArgs;

#[derive(Args)]
pub struct Usage {
    /// The UTC month to cover [default: this one]
    #[arg(long, value_name = "YYYY-MM", conflicts_with_all = ["from", "to"])]
    month: Option<String>,
    /// The first UTC day to cover
    #[arg(long, value_name = "YYYY-MM-DD", requires = "to")]
    from: Option<String>,
    /// The last UTC day to cover
    #[arg(long, value_name = "YYYY-MM-DD", requires = "from")]
    to: Option<String>,
    /// Print the result as CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    place: PlaceArgs,
}

impl Usage {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let asked = match (&self.month, self.from.as_ref().zip(self.to.as_ref())) {
            (Some(month), _) => Some(Period::month(month)?),
            (None, days) => days.map(|(from, to)| Period::between(from, to)).transpose()?,
        };
        let table = self.place.open().await?.table();
        let bill = Bill::read(&table, asked.unwrap_or_else(|| Period::month_of(table.now()))).await?;
        if self.csv {
            let mut csv = Vec::new();
            bill.write_csv(&mut csv)?;
            output::verbatim(&csv)?;
        } else {
            self.format.print(&bill, |page| draw(page, &bill))?;
        }
        warn(&bill);
        Ok(ExitCode::SUCCESS)
    }
}

fn draw(page: &mut Page, bill: &Bill) {
    let Period { from, to } = bill.period;
    if bill.lines.is_empty() {
        page.line(Tone::Plain, format!("No model was called from {from} to {to}, UTC."));
        return;
    }
    page.line(Tone::Strong, format!("Usage from {from} to {to}, UTC")).end();
    let mut rows = Vec::new();
    let accounts = bill.lines.chunk_by(|a, b| (&a.month, a.installation) == (&b.month, b.installation));
    for (lines, whole) in accounts.zip(&bill.installations) {
        let installation = if whole.installation == 0 { "local".into() } else { whole.installation.to_string() };
        let names = |repository| [whole.month.as_str(), &installation, repository];
        for line in lines {
            rows.push(cells(Tone::Plain, names(line.repository.as_deref().unwrap_or_default()), &line.sums));
        }
        if lines.len() > 1 && bill.installations.len() > 1 {
            rows.push(cells(Tone::Strong, names("(all)"), &whole.sums));
        }
    }
    rows.push(cells(Tone::Strong, ["Total", "", ""], &bill.total));
    let headings = [
        "MONTH",
        "INSTALLATION",
        "REPOSITORY",
        "PULLS",
        "RUNS",
        "CALLS",
        "UNPRICED",
        "TOKENS IN",
        "TOKENS OUT",
        "DOLLARS",
    ];
    columns::draw(page, headings, 3..10, rows);
}

fn cells(tone: Tone, [month, installation, repository]: [&str; 3], sums: &Sums) -> [Cell; 10] {
    let Sums { pull_requests, runs, calls, unpriced_calls, input_tokens, output_tokens, dollars, .. } = sums;
    let cells: [&dyn ToString; 10] = [
        &month,
        &installation,
        &repository,
        pull_requests,
        runs,
        calls,
        unpriced_calls,
        input_tokens,
        output_tokens,
        dollars,
    ];
    cells.map(|cell| (tone, cell.to_string()))
}

fn warn(bill: &Bill) {
    let Sums { unpriced_calls, unpriced_models, .. } = &bill.total;
    if *unpriced_calls > 0 {
        let (calls, models) = (count(*unpriced_calls as usize, "call"), listed(unpriced_models));
        output::note(format!("the dollars leave out {calls} with no price or no token count, to {models}"));
    }
    if bill.partly_expired {
        output::note("usage is kept for 400 days, so the start of this period has expired");
    }
    if !bill.closed && !bill.lines.is_empty() {
        output::note("this period is not over, so its figures may still grow");
    }
}
