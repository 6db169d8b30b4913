//! Models in Lambda: keys come from Secrets Manager, and Bedrock uses the function's own role.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use gavel_aws::{Lambda, Secrets};
use gavel_model::{Keys, Prices, Provider, Providers};
use gavel_pipeline::Failure;
use secrecy::{ExposeSecret, SecretString};

use crate::Asker;

struct StoredKeys {
    secrets: Arc<Secrets>,
    name: String,
}

#[async_trait]
impl Keys for StoredKeys {
    async fn key(&self, provider: Provider) -> Result<Option<SecretString>, Failure> {
        let Some(stored) = self.secrets.find(&self.name).await? else { return Ok(None) };
        let mut keys: BTreeMap<String, SecretString> = serde_json::from_str(stored.expose_secret())
            .map_err(|_| Failure::permanent("the model secret is not a JSON object of keys; run `gavel setup`"))?;
        Ok(keys.remove(&provider.to_string()))
    }

    async fn fresh_key(&self, provider: Provider) -> Result<Option<SecretString>, Failure> {
        self.secrets.forget(&self.name);
        self.key(provider).await
    }
}

impl Asker {
    pub fn in_lambda(lambda: &Lambda) -> Result<Self, Failure> {
        let keys = StoredKeys { secrets: lambda.secrets(), name: lambda.setting("GAVEL_MODEL_SECRET")? };
        let mut providers = Providers::from_env()?.with_keys(Arc::new(keys));
        if let (Some(credentials), Some(region)) = (lambda.config().credentials_provider(), lambda.config().region()) {
            providers = providers.with_aws(credentials, region);
        }
        Ok(Self { table: lambda.table()?, model: Arc::new(providers), prices: Prices::from_env()? })
    }
}
