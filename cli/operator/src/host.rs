//! What differs between a stack and a server, as the operator's commands see them.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use gavel_app::{Description, Grant, Secret, Tokens};
use gavel_model::ModelId;
use gavel_pipeline::{DeadLetter, Failure, Queue, Stage, Table};
use secrecy::SecretString;

use crate::Check;

#[async_trait(?Send)]
pub(crate) trait Host {
    fn webhook_url(&self) -> &str;

    /// By variable, such as `GAVEL_MODEL`.
    fn settings(&self) -> &BTreeMap<String, String>;

    fn table(&self) -> Table;

    /// Fails if it is known that nothing would take the messages.
    fn queue(&self) -> Result<Arc<dyn Queue>, Failure>;

    async fn dead_letters(&self, stage: Stage) -> Result<Vec<DeadLetter>, Failure>;

    async fn delete_dead_letter(&self, letter: &DeadLetter) -> Result<(), Failure>;

    /// `None` while the secret has no value.
    async fn secret(&self, secret: Secret) -> Result<Option<SecretString>, Failure>;

    async fn put_secret(&self, secret: Secret, json: &SecretString) -> Result<(), Failure>;

    fn tokens(&self, grant: Grant) -> Result<Arc<dyn Tokens>, Failure>;

    async fn describe_apps(&self) -> Result<Description, Failure>;

    /// By what right the operator acts, for the audit.
    async fn access(&self) -> Result<String, Failure>;

    /// Says where to find out why a function such as `intake` failed.
    fn log_hint(&self, function: &str) -> String;

    /// Has the host send the model a tiny review, with its own settings and key.
    async fn probe(&self, model: &ModelId) -> Result<(), Failure>;

    /// Checks what keeps work moving: the queues, what takes from them, and `sweep`.
    async fn check_workings(&self) -> Vec<Check>;
}
