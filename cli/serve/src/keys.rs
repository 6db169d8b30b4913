//! Gives each stage its key from the server's files. A file is read at each use, so a new key needs no restart.

use std::collections::BTreeMap;

use async_trait::async_trait;
use gavel_app::{AppSecret, Secret};
use gavel_intake::{WebhookSecret, WebhookSecrets};
use gavel_model::{Keys, Provider};
use gavel_pipeline::Failure;
use gavel_token::AppSecrets;
use secrecy::SecretString;
use serde::de::DeserializeOwned;

use crate::Directory;

/// The environment without the server's own keys. A coding agent is started with part of what is left.
pub fn variables_without_keys() -> BTreeMap<String, String> {
    let model_keys = [Provider::Anthropic, Provider::OpenAi].map(Provider::key_variable);
    let is_aws_address = |name: &str| name == "AWS_REGION" || name.starts_with("AWS_ENDPOINT_URL");
    let is_key = |name: String| model_keys.contains(&name) || (name.starts_with("AWS_") && !is_aws_address(&name));
    let all =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    all.filter(|(name, _)| !is_key(name.to_uppercase())).collect()
}

fn required<T: DeserializeOwned>(directory: &Directory, secret: Secret) -> Result<T, Failure> {
    let unset = || Failure::permanent(format!("the secret {secret} is not set yet: run `gavel setup`"));
    secret.parse(&directory.secret(secret)?.ok_or_else(unset)?)
}

#[async_trait]
impl AppSecrets for Directory {
    async fn read(&self) -> Result<AppSecret, Failure> {
        required(self, Secret::Apps)
    }
}

#[async_trait]
impl WebhookSecrets for Directory {
    async fn read(&self) -> Result<WebhookSecret, Failure> {
        required(self, Secret::Webhook)
    }
}

pub struct ModelKeys(pub Directory);

#[async_trait]
impl Keys for ModelKeys {
    async fn key(&self, provider: Provider) -> Result<Option<SecretString>, Failure> {
        let Some(json) = self.0.secret(Secret::Models)? else { return Ok(None) };
        Ok(Secret::Models.parse::<BTreeMap<String, SecretString>>(&json)?.remove(&provider.to_string()))
    }
}
