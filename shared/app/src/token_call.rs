//! The requests and replies of the `token` function. No reply has a field for an App's key or JWT.

use std::collections::BTreeMap;
use std::time::Duration;

use gavel_pipeline::{Failure, FailureKind, Recovery};
use serde::{Deserialize, Serialize};

use crate::{DeliveryPage, Grant, Persona, Token, TokenRequest};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TokenCall {
    Mint(TokenRequest),
    Deliveries { cursor: Option<String> },
    Redeliver { id: u64 },
    Describe,
}

/// A function can't tell who invoked it, so each grant has its own deployment, and IAM chooses the callers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum TokenFunction {
    Read,
    Write,
    /// Also describes the Apps. It hands out no token.
    Redeliver,
}

impl TokenCall {
    /// The only function that answers this call.
    pub fn function(&self) -> TokenFunction {
        match self {
            Self::Mint(request) if request.grant == Grant::Read => TokenFunction::Read,
            Self::Mint(_) => TokenFunction::Write,
            Self::Deliveries { .. } | Self::Redeliver { .. } | Self::Describe => TokenFunction::Redeliver,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TokenReply {
    Token(Token),
    Deliveries(DeliveryPage),
    Redelivered,
    Described(Description),
    Failed {
        message: String,
        permanent: bool,
        #[serde(default)]
        kind: FailureKind,
        retry_after_seconds: Option<u64>,
    },
}

/// Each persona's App, or why it could not be described.
pub type Description = BTreeMap<Persona, Result<AppDescription, String>>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AppDescription {
    pub id: u64,
    pub slug: String,
    #[serde(default)]
    pub install_url: String,
    /// Such as `checks` to `write`.
    pub permissions: BTreeMap<String, String>,
    pub events: Vec<String>,
    pub hook_url: Option<String>,
    pub installations: Vec<InstallationDescription>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InstallationDescription {
    pub id: u64,
    pub owner: String,
    /// What the owner has accepted, which may be less than the App asks for.
    pub permissions: BTreeMap<String, String>,
    /// Empty when the installation is suspended or its owner is not allowed.
    pub repositories: Vec<InstalledRepository>,
    /// Why Gavel does no work for this installation.
    pub unusable: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InstalledRepository {
    pub id: u64,
    /// `owner/name`.
    pub name: String,
}

impl TokenReply {
    /// The failure that it reports or, if it reports none, that it is not the reply that was wanted.
    pub fn into_failure(self) -> Failure {
        match self {
            TokenReply::Failed { message, permanent: true, kind, .. } => Failure::permanent(message).of_kind(kind),
            TokenReply::Failed { message, retry_after_seconds, .. } => {
                Failure::new(Recovery::Retry(retry_after_seconds.map(Duration::from_secs)), message)
            }
            _ => Failure::permanent("the token function answered a different call"),
        }
    }
}

impl From<Failure> for TokenReply {
    fn from(failure: Failure) -> Self {
        let wait = match failure.recovery {
            Recovery::Retry(wait) => wait,
            Recovery::Wait(wait) => Some(wait),
            Recovery::Permanent => None,
        };
        TokenReply::Failed {
            permanent: failure.is_permanent(),
            kind: failure.kind,
            message: failure.message,
            retry_after_seconds: wait.map(|wait| wait.as_secs() + u64::from(wait.subsec_nanos() > 0)),
        }
    }
}
