//! The operator's commands, which work on a stack or a server.

mod moving;
mod orders;
mod setup;
mod upkeep;

use std::fmt::Display;
use std::process::ExitCode;

use clap::Args;
pub use moving::Move;
pub use orders::{Approve, Override, order};
use serde::Serialize;
pub use setup::{Setup, app_key};
pub use upkeep::{Backfill, Doctor, Redrive};

use crate::output::{self, Format, Page, Tone};
use crate::place::PlaceArgs;

#[derive(Args)]
struct GateArgs {
    #[command(flatten)]
    place: PlaceArgs,
    #[command(flatten)]
    format: Format,
}

impl GateArgs {
    fn print(&self, result: &(impl Serialize + Display)) -> anyhow::Result<()> {
        self.format.print(result, |page| draw(page, result))
    }
}

pub fn draw(page: &mut Page, text: impl Display) {
    for line in text.to_string().lines() {
        page.line(Tone::Plain, line);
    }
}

pub fn tell(text: &str) {
    let mut page = Page::for_stderr();
    draw(&mut page, text);
    output::to_stderr(&page);
}

fn exit(succeeded: bool) -> ExitCode {
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
