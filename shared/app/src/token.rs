//! The port to `token`, the only function that holds an App key.

use async_trait::async_trait;
use gavel_pipeline::{Failure, Repository, Time};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize, Serializer};

/// Who Gavel is on GitHub. The four may be one App or one each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Persona {
    /// Receives the webhooks, reads the change and owns the check.
    Gatekeeper,
    Reviewer,
    /// Answers commands and files follow-up issues.
    Secretary,
    #[strum(to_string = "CI doctor")]
    CiDoctor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    Read,
    Write,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TokenRequest {
    pub repository: Repository,
    pub persona: Persona,
    pub grant: Grant,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Token {
    #[serde(serialize_with = "expose")]
    pub secret: SecretString,
    pub expires: Time,
    /// The App's id, which its check runs carry.
    pub app_id: u64,
    /// The App's login, such as `gavel[bot]`, which its reviews and comments carry.
    pub login: String,
}

fn expose<S: Serializer>(secret: &SecretString, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(secret.expose_secret())
}

#[async_trait]
pub trait Tokens: Send + Sync {
    /// A token narrowed to one repository and one job. It may come from a cache.
    async fn token(&self, request: &TokenRequest) -> Result<Token, Failure>;

    /// Drops a cached token that GitHub has refused, so that the next one is newly minted.
    fn forget(&self, _request: &TokenRequest) {}
}

/// One attempt at delivering one webhook.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeliveryAttempt {
    pub id: u64,
    /// The same for every attempt at one webhook.
    pub guid: String,
    pub at: Time,
    pub is_first: bool,
    pub succeeded: bool,
}

/// A page of GitHub's list of deliveries, newest first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeliveryPage {
    pub attempts: Vec<DeliveryAttempt>,
    /// The cursor of the page that follows, if one does.
    pub older: Option<String>,
}

#[async_trait]
pub trait Redelivery: Send + Sync {
    /// With no cursor, the newest page.
    async fn deliveries(&self, cursor: Option<&str>) -> Result<DeliveryPage, Failure>;

    /// Asks GitHub to send the webhook of this attempt again.
    async fn redeliver(&self, id: u64) -> Result<(), Failure>;
}
