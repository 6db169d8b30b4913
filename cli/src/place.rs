//! Where runs are kept: on this machine, or in a deployed stack.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use gavel_aws::Deployment;
use gavel_local::{Overlay, SqliteStore};
use gavel_pipeline::{SystemClock, Table};

use crate::error::hinted;
use crate::{interrupted, output};

const STATE_HINT: &str = "GAVEL_STATE_DIR chooses the directory in which runs are kept";

#[derive(Args)]
pub struct PlaceArgs {
    /// Use this deployed stack, with your AWS credentials, instead of the runs on this machine
    #[arg(long, env = "GAVEL_STACK", value_name = "NAME")]
    stack: Option<String>,
}

pub enum Place {
    Local(Table),
    Deployed(Box<Deployment>),
}

impl PlaceArgs {
    pub fn stack(&self) -> Option<&str> {
        self.stack.as_deref().filter(|name| !name.is_empty())
    }

    /// For a person: the stack, or the file on this machine.
    pub fn name(&self) -> anyhow::Result<String> {
        Ok(match self.stack() {
            Some(name) => format!("Stack {name}"),
            None => store_path()?.display().to_string(),
        })
    }

    pub async fn open(&self) -> anyhow::Result<Place> {
        Ok(match self.stack() {
            Some(name) => Place::Deployed(Box::new(Deployment::find(name).await?)),
            None => {
                let table = local_table()?;
                // Runs can still be read when nothing can be written.
                if let Err(error) = interrupted::end_abandoned(&table).await {
                    output::note(format!("{error:#}"));
                }
                Place::Local(table)
            }
        })
    }
}

impl Place {
    pub fn table(&self) -> Table {
        match self {
            Place::Local(table) => table.clone(),
            Place::Deployed(deployment) => deployment.table(),
        }
    }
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
