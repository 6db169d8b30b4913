//! `gavel serve`: sets the gate up if this is its first start, and then runs it.

use std::net::SocketAddr;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use gavel_app::Secret;
use gavel_model::{Keys, ModelId, Provider, Providers, Roster, installed_agents};
use gavel_operator::{Gate, Setup};
use gavel_plan::Settings;
use gavel_serve::{Description, Directory, ModelKeys, PublicUrl, Server, variables_without_keys};
use tokio::net::TcpListener;

use crate::error::hinted;
use crate::operate::{app_key, draw, tell};
use crate::output::Format;
use crate::place::server_directory;
use crate::stages::{no_model, providers_for};

/// An operator's command holds the lock for an instant, to see whether a server has it.
const LOCK_PATIENCE: Duration = Duration::from_millis(500);

#[derive(Args)]
#[command(
    after_help = "Settings come from the environment. Data and keys go in `server`, under GAVEL_STATE_DIR or else \
    under `gavel` in your data directory."
)]
pub struct Serve {
    /// Where GitHub reaches this server, through your proxy or tunnel
    #[arg(long, value_name = "PUBLIC_URL")]
    url: PublicUrl,
    /// Where to listen, in plain HTTP
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8470")]
    listen: SocketAddr,
    /// How many reviewers are asked at once
    #[arg(long, env = "GAVEL_JOBS", value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u8).range(1..))]
    jobs: u8,
    #[command(flatten, next_help_heading = "On the first start (later, use `gavel setup`)")]
    setup: Setup,
}

impl Serve {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let directory = server_directory()?;
        let lock = directory.lock(LOCK_PATIENCE).await?;
        directory.check_not_moved()?;
        let listener = TcpListener::bind(self.listen).await.map_err(|error| {
            hinted(format!("can't listen on {}: {error}", self.listen), "--listen chooses another address")
        })?;

        let (roster, variables) = (roster(&directory).await?, variables_without_keys());
        require_agents(&roster)?;
        let mut description = Description::new(&self.url, &roster, &variables, directory.description()?)?;
        let providers = Providers::from_vars(variables)?.with_keys(Arc::new(ModelKeys(directory.clone())));
        let model = Arc::new(providers_for(&roster, providers).await?);
        let settings = Settings::from_env(roster)?;
        directory.put_description(&description)?;

        self.set_up(&directory, &description, &model).await?;
        description.connected_url = Some(description.webhook_url.clone());
        directory.put_description(&description)?;

        let (url, jobs) = (self.url, self.jobs.into());
        Server { directory, lock, description, url, listener, settings, model, jobs }.run().await?;
        Ok(ExitCode::SUCCESS)
    }

    /// An ordinary start calls neither GitHub nor a model, so it works while they are out of reach.
    async fn set_up(&self, directory: &Directory, description: &Description, model: &Providers) -> anyhow::Result<()> {
        let gate = Gate::on_server(directory)?;
        if description.connected_url.is_none() || directory.secret(Secret::Apps)?.is_none() {
            let steps = gate.set_up_server(&self.setup, app_key(&self.setup)?, model, &tell).await?;
            return Format { json: false }.print(&steps, |page| draw(page, format!("{steps}\n\n")));
        }
        gate.store_new_model_keys(&tell).await?;
        if description.connected_url.as_ref() != Some(&description.webhook_url) {
            gate.connect(&tell).await?;
            tell(&format!("GitHub now sends its webhooks to {}.", description.webhook_url));
        }
        Ok(())
    }
}

/// A service's PATH is not that of the shell in which the server was set up.
fn require_agents(roster: &Roster) -> anyhow::Result<()> {
    let installed = installed_agents();
    let is_installed = |model: &ModelId| installed.iter().any(|it| model.name().split(':').next() == Some(it.name()));
    let mut agents = roster.strong.iter().chain(&roster.fast).filter(|model| model.provider() == Provider::Agent);
    match agents.find(|agent| !is_installed(agent)) {
        Some(agent) => Err(hinted(format!("the program of {agent} is not on PATH"), "add its directory to PATH")),
        None => Ok(()),
    }
}

/// A stored Anthropic key chooses the default models, as one in the environment does.
async fn roster(directory: &Directory) -> anyhow::Result<Roster> {
    let stored_key = ModelKeys(directory.clone()).key(Provider::Anthropic).await?;
    Roster::from_vars(|name| match name {
        "ANTHROPIC_API_KEY" if stored_key.is_some() => Some("stored".into()),
        _ => std::env::var(name).ok().filter(|value| !value.trim().is_empty()),
    })?
    .ok_or_else(no_model)
}
