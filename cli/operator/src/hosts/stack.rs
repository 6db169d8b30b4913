//! A stack as a host. Tokens come from its own `token` functions.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use gavel_app::{Description, Grant, Secret, TokenFunction, Tokens};
use gavel_aws::Deployment;
use gavel_model::ModelId;
use gavel_pipeline::{DeadLetter, Failure, Queue, Stage, Table};
use secrecy::SecretString;

use crate::host::Host;
use crate::{Check, Gate, Stack};

impl Gate {
    pub async fn on_stack(name: &str) -> Result<Self, Failure> {
        let deployment = Deployment::find(name).await?;
        Self::new(Stack { table: deployment.table(), deployment })
    }
}

impl Stack {
    fn secret_name(&self, secret: Secret) -> &str {
        let names = &self.deployment.description.secrets;
        match secret {
            Secret::Apps => &names.apps,
            Secret::Webhook => &names.webhook,
            Secret::Models => &names.models,
        }
    }
}

#[async_trait(?Send)]
impl Host for Stack {
    fn webhook_url(&self) -> &str {
        &self.deployment.description.webhook_url
    }

    fn settings(&self) -> &BTreeMap<String, String> {
        &self.deployment.description.settings
    }

    fn table(&self) -> Table {
        self.table.clone()
    }

    fn queue(&self) -> Result<Arc<dyn Queue>, Failure> {
        Ok(self.deployment.queue())
    }

    async fn dead_letters(&self, stage: Stage) -> Result<Vec<DeadLetter>, Failure> {
        self.deployment.dead_letters(stage).await
    }

    async fn delete_dead_letter(&self, letter: &DeadLetter) -> Result<(), Failure> {
        self.deployment.delete_dead_letter(letter).await
    }

    async fn secret(&self, secret: Secret) -> Result<Option<SecretString>, Failure> {
        self.deployment.secrets.find(self.secret_name(secret)).await
    }

    async fn put_secret(&self, secret: Secret, json: &SecretString) -> Result<(), Failure> {
        self.deployment.secrets.put(self.secret_name(secret), json).await
    }

    fn tokens(&self, grant: Grant) -> Result<Arc<dyn Tokens>, Failure> {
        Ok(self.deployment.tokens(match grant {
            Grant::Read => TokenFunction::Read,
            Grant::Write => TokenFunction::Write,
        })?)
    }

    async fn describe_apps(&self) -> Result<Description, Failure> {
        self.deployment.tokens(TokenFunction::Redeliver)?.describe().await
    }

    async fn access(&self) -> Result<String, Failure> {
        Ok(format!("AWS {}", self.deployment.caller().await?))
    }

    fn log_hint(&self, function: &str) -> String {
        self.see_log(function)
    }

    async fn probe(&self, model: &ModelId) -> Result<(), Failure> {
        self.deployment.probe("review", &model.to_string()).await
    }

    async fn check_workings(&self) -> Vec<Check> {
        self.check_queues().await
    }
}
