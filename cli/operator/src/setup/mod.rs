//! Gives a gate its GitHub Apps and its secrets. Each step does only what is still missing.

mod apps;
mod create;
mod model_keys;
mod page;
mod session;
mod site;
mod summary;
mod webhook;

use gavel_app::Secret;
use gavel_model::{Efforts, Model, Prices, Roster};
use gavel_pipeline::Failure;
use secrecy::SecretString;
pub use session::{Rotation, Setup};
pub use summary::SetUp;

use self::session::Session;
use crate::{Gate, Tell, check_local_models};

impl Gate {
    /// `key` is the content of the file that `wanted.app_key` names.
    pub async fn set_up(&self, wanted: &Setup, key: Option<SecretString>, tell: Tell<'_>) -> Result<SetUp, Failure> {
        let mut session = Session::new(self, wanted, key.as_ref(), tell)?;
        let missing_keys = session.store_model_keys().await?;
        session.finish(missing_keys).await
    }

    /// A server's first start. No App is made until every model has given a valid review through `providers`.
    pub async fn set_up_server(
        &self,
        wanted: &Setup,
        key: Option<SecretString>,
        providers: &dyn Model,
        tell: Tell<'_>,
    ) -> Result<SetUp, Failure> {
        // A key that a failed first start stored has never been seen to work.
        let mut session = Session { replaces_model_keys: true, ..Session::new(self, wanted, key.as_ref(), tell)? };
        tell("Trying each model on a tiny change.");
        // A model on this machine may need no key. If one is missing that is needed, the trial says so.
        session.store_model_keys().await?;
        let untried = self.models()?.into_iter().filter(|model| !session.working_models.contains(model)).collect();
        let untried = Roster { strong: untried, fast: Vec::new(), allowed: Vec::new() };
        let checkup = check_local_models(&untried, providers, Efforts::from_env()?, &Prices::from_env()?).await;
        if !checkup.healthy {
            tell(&checkup.to_string());
            return Err(Failure::permanent("the server was not set up, since a model does not work"));
        }
        session.finish(Vec::new()).await
    }

    /// Stores any key of the environment whose provider has none yet.
    pub async fn store_new_model_keys(&self, tell: Tell<'_>) -> Result<(), Failure> {
        Session::new(self, &Setup::default(), None, tell)?.store_model_keys().await.map(drop)
    }

    /// Has GitHub send the App's webhooks to this gate.
    pub async fn connect(&self, tell: Tell<'_>) -> Result<(), Failure> {
        let apps = self.secret(Secret::Apps).await?;
        let apps = apps.ok_or_else(|| Failure::permanent("there is no App yet: run `gavel setup`"))?;
        Session::new(self, &Setup::default(), None, tell)?.connect_webhook(&apps).await
    }
}

impl Session<'_> {
    async fn finish(mut self, missing_keys: Vec<String>) -> Result<SetUp, Failure> {
        let apps = self.complete_apps().await?;
        self.connect_webhook(&apps).await?;
        Ok(SetUp::new(self, &apps, missing_keys).await)
    }
}
