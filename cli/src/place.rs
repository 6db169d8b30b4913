//! Where runs are kept: on this machine, or in a deployed stack.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use gavel_aws::Deployment;
use gavel_local::SqliteStore;
use gavel_pipeline::{SystemClock, Table};

use crate::error::hinted;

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

    pub async fn open(&self) -> anyhow::Result<Place> {
        Ok(match self.stack() {
            Some(name) => Place::Deployed(Box::new(Deployment::find(name).await?)),
            None => Place::Local(local_table()?),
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

pub fn local_table() -> anyhow::Result<Table> {
    const HINT: &str = "set GAVEL_STATE_DIR to a directory that Gavel may write to";
    let chosen = std::env::var_os("GAVEL_STATE_DIR").filter(|path| !path.is_empty()).map(PathBuf::from);
    let directory = chosen.or_else(|| Some(dirs::data_local_dir()?.join("gavel")));
    let directory = directory.ok_or_else(|| hinted("this user has no data directory", HINT))?;
    let store = SqliteStore::open(&directory.join("gavel.db")).map_err(|failure| hinted(failure, HINT))?;
    Ok(Table::new(Arc::new(store), Arc::new(SystemClock)))
}
