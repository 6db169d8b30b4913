//! Where runs are kept: with this machine's own reviews, in its server, or in a deployed stack.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use gavel_local::{Overlay, SqliteStore};
use gavel_operator::Gate;
use gavel_pipeline::{SystemClock, Table};
use gavel_serve::Directory;

use crate::error::hinted;
use crate::{interrupted, output};

pub const DEFAULT_STACK: &str = "Gavel";
const STATE_HINT: &str = "GAVEL_STATE_DIR chooses the directory in which runs are kept";

#[derive(Args)]
pub struct PlaceArgs {
    /// Work on this deployed stack, with your AWS credentials
    #[arg(long, env = "GAVEL_STACK", value_name = "NAME")]
    stack: Option<String>,
    /// Work on this machine's `gavel serve`, whatever stack is named
    #[arg(long)]
    server: bool,
}

pub enum Place {
    Local(Table),
    Gate(Box<Gate>),
}

impl PlaceArgs {
    fn stack(&self) -> Option<&str> {
        self.stack.as_deref().filter(|name| !name.is_empty() && !self.server)
    }

    pub fn names_gate(&self) -> bool {
        self.server || self.stack().is_some()
    }

    /// For a person: the stack, the server, or the file on this machine.
    pub fn name(&self) -> anyhow::Result<String> {
        Ok(match self.stack() {
            Some(name) => format!("Stack {name}"),
            None if self.server => format!("The server in {}", server_directory()?.path().display()),
            None => store_path()?.display().to_string(),
        })
    }

    /// The gate that is named, or else this machine's own reviews.
    pub async fn open(&self) -> anyhow::Result<Place> {
        if self.names_gate() {
            return Ok(Place::Gate(Box::new(self.gate().await?)));
        }
        let table = local_table()?;
        // Runs can still be read when nothing can be written.
        if let Err(error) = interrupted::end_abandoned(&table).await {
            output::note(format!("{error:#}"));
        }
        Ok(Place::Local(table))
    }

    /// The gate that is named. With none, it is this machine's server or the stack that it moved to, or else the stack
    /// with the default name.
    pub async fn gate(&self) -> anyhow::Result<Gate> {
        if let Some(name) = self.stack() {
            return Ok(Gate::on_stack(name).await?);
        }
        let directory = server_directory()?;
        let is_set_up = directory.description()?.is_some_and(|server| server.connected_url.is_some());
        Ok(match directory.current_move()? {
            Some(to) if to.is_done && !self.server => Gate::on_stack(&to.stack).await?,
            _ if self.server || is_set_up => Gate::on_server(&directory)?,
            _ => Gate::on_stack(DEFAULT_STACK).await?,
        })
    }
}

impl Place {
    pub fn table(&self) -> Table {
        match self {
            Place::Local(table) => table.clone(),
            Place::Gate(gate) => gate.table.clone(),
        }
    }
}

pub fn server_directory() -> anyhow::Result<Directory> {
    Ok(Directory::at(state_directory()?.join("server")))
}

pub fn state_directory() -> anyhow::Result<PathBuf> {
    let chosen = std::env::var_os("GAVEL_STATE_DIR").filter(|path| !path.is_empty()).map(PathBuf::from);
    let directory = chosen.or_else(|| Some(dirs::data_local_dir()?.join("gavel")));
    directory.ok_or_else(|| hinted("this user has no data directory", STATE_HINT))
}

pub fn local_table() -> anyhow::Result<Table> {
    Ok(Table::new(Arc::new(open_store()?), Arc::new(SystemClock)))
}

/// The runs of this machine. If there is no store, none is created.
pub fn existing_table() -> anyhow::Result<Table> {
    Ok(Table::new(Arc::new(existing_store()?), Arc::new(SystemClock)))
}

/// Reads the runs of this machine, and keeps nothing that is written to it.
pub fn scratch_table() -> anyhow::Result<Table> {
    Ok(Table::new(Arc::new(Overlay::on(existing_store()?)?), Arc::new(SystemClock)))
}

fn existing_store() -> anyhow::Result<SqliteStore> {
    if store_path()?.exists() { open_store() } else { Ok(SqliteStore::in_memory()?) }
}

fn store_path() -> anyhow::Result<PathBuf> {
    Ok(state_directory()?.join("gavel.db"))
}

fn open_store() -> anyhow::Result<SqliteStore> {
    SqliteStore::open(&store_path()?).map_err(|failure| hinted(failure, STATE_HINT))
}
