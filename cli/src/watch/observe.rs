//! `gavel observe`

use std::process::ExitCode;

use clap::Args;
use gavel_observatory::Observatory;

use super::Window;
use crate::error::hinted;
use crate::output::{self, Format, Tone};
use crate::place::PlaceArgs;

#[derive(Args)]
pub struct Observe {
    /// The port of 127.0.0.1 to listen on [default: a free one]
    #[arg(long)]
    port: Option<u16>,
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    place: PlaceArgs,
    #[command(flatten)]
    format: Format,
}

impl Observe {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let (table, port) = (self.place.open().await?.table(), self.port.unwrap_or(0));
        let source = self.place.name()?;
        let observatory = Observatory::bind(table, source, self.window.days, port).await.map_err(|error| {
            hinted(format!("can't listen on port {port}: {error}"), "leave out --port to take a free one")
        })?;
        let url = observatory.url();
        self.format.print(&serde_json::json!({ "url": url }), |page| {
            page.line(Tone::Strong, &url);
        })?;
        output::note("open this address in a browser, and keep it private: it holds the key. Ctrl-C stops the server");
        observatory.serve().await?;
        Ok(ExitCode::SUCCESS)
    }
}
