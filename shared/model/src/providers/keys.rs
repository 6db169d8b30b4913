//! Where API keys come from. They are asked for at each call, so a new key needs no restart.

use std::collections::HashMap;

use async_trait::async_trait;
use gavel_pipeline::Failure;
use secrecy::SecretString;

use crate::Provider;

#[async_trait]
pub trait Keys: Send + Sync {
    /// `None` when the provider has no key. It may come from a cache.
    async fn key(&self, provider: Provider) -> Result<Option<SecretString>, Failure>;

    /// Reads the key again, past any cache, after the provider has refused it.
    async fn fresh_key(&self, provider: Provider) -> Result<Option<SecretString>, Failure> {
        self.key(provider).await
    }
}

#[async_trait]
impl Keys for HashMap<Provider, SecretString> {
    async fn key(&self, provider: Provider) -> Result<Option<SecretString>, Failure> {
        Ok(self.get(&provider).cloned())
    }
}
