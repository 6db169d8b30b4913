//! Gives a deployed stack its GitHub Apps and its secrets. Each step does only what is still missing.

mod apps;
mod create;
mod model_keys;
mod page;
mod session;
mod site;
mod summary;
mod webhook;

use gavel_pipeline::Failure;
use secrecy::SecretString;
pub use session::Setup;
pub use summary::SetUp;

use self::session::Session;
use self::site::Site;
use crate::{Stack, Tell};

impl Stack {
    /// `key` is the content of the file that `wanted.app_key` names.
    pub async fn set_up(&self, wanted: &Setup, key: Option<SecretString>, tell: Tell<'_>) -> Result<SetUp, Failure> {
        let site = Site::of(&self.api_url)?;
        let mut session = Session { stack: self, wanted, app_key: key.as_ref(), site, tell, changed: Vec::new() };
        let missing_keys = session.store_model_keys().await?;
        let apps = session.complete_apps().await?;
        session.connect_webhook(&apps).await?;
        Ok(SetUp::new(session, &apps, missing_keys).await)
    }
}
