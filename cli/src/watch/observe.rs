//! `gavel observe`

use std::process::ExitCode;

use async_trait::async_trait;
use clap::Args;
use gavel_observatory::{Observatory, Source};
use gavel_pipeline::{Failure, Table};

use super::Window;
use crate::error::hinted;
use crate::interrupted;
use crate::output::{self, Format, Tone};
use crate::place::{self, Place, PlaceArgs};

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
        let source: Box<dyn Source> = match self.place.open().await? {
            Place::Local(_) => Box::new(ThisMachine),
            deployed => Box::new(deployed.table()),
        };
        let (name, port) = (self.place.name()?, self.port.unwrap_or(0));
        let observatory = Observatory::bind(source, name, self.window.days, port).await.map_err(|error| {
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

struct ThisMachine;

#[async_trait]
impl Source for ThisMachine {
    async fn open(&self) -> Result<Table, Failure> {
        let table = place::existing_table().map_err(|error| Failure::permanent(format!("{error:#}")))?;
        // Runs can still be read when nothing can be written, which the command said at its start.
        let _ = interrupted::end_abandoned(&table).await;
        Ok(table)
    }
}
