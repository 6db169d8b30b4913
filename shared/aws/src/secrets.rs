//! Secrets Manager. A value is remembered for a minute, so a rotation takes hold within one.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gavel_pipeline::Failure;
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;

use crate::Clients;
use crate::error::{failed, found};

const REMEMBERED_FOR: Duration = Duration::from_mins(1);

/// Each method takes a secret's name or ARN.
pub struct Secrets {
    clients: Arc<Clients>,
    cache: Mutex<HashMap<String, (Instant, SecretString)>>,
}

impl Secrets {
    pub fn new(clients: Arc<Clients>) -> Self {
        Self { clients, cache: Mutex::default() }
    }

    pub async fn get(&self, secret: &str) -> Result<SecretString, Failure> {
        let unset = || Failure::permanent(format!("the secret {} is not set yet: run `gavel setup`", name(secret)));
        self.find(secret).await?.ok_or_else(unset)
    }

    pub async fn json<T: DeserializeOwned>(&self, secret: &str) -> Result<T, Failure> {
        // The parser's own message would quote the value.
        serde_json::from_str(self.get(secret).await?.expose_secret()).map_err(|_| {
            Failure::permanent(format!("the secret {} is not the JSON that `gavel setup` writes", name(secret)))
        })
    }

    /// `None` if the secret has no value yet. The stack creates its secrets empty.
    pub async fn find(&self, secret: &str) -> Result<Option<SecretString>, Failure> {
        if let Some((_, value)) = self.cache.lock().get(secret).filter(|(read, _)| read.elapsed() < REMEMBERED_FOR) {
            return Ok(Some(value.clone()));
        }
        let reply = self.clients.secrets().get_secret_value().secret_id(secret).send().await;
        let reply = found("secretsmanager:GetSecretValue", reply, |error| error.is_resource_not_found_exception())?;
        let value = reply.and_then(|reply| reply.secret_string).filter(|text| !text.is_empty()).map(SecretString::from);
        if let Some(value) = &value {
            self.cache.lock().insert(secret.to_owned(), (Instant::now(), value.clone()));
        }
        Ok(value)
    }

    pub async fn put(&self, secret: &str, value: &SecretString) -> Result<(), Failure> {
        let put = self.clients.secrets().put_secret_value().secret_id(secret).secret_string(value.expose_secret());
        let reply = put.send().await;
        self.forget(secret);
        reply.map(drop).map_err(|error| failed("secretsmanager:PutSecretValue", error))
    }

    /// Drops the cached value, for example after it was refused. The next read asks Secrets Manager.
    pub fn forget(&self, secret: &str) {
        self.cache.lock().remove(secret);
    }
}

/// An ARN without its account.
fn name(secret: &str) -> &str {
    secret.rsplit_once(':').map_or(secret, |(_, name)| name)
}
