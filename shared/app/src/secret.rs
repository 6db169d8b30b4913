//! The secrets that `gavel setup` writes. Only `token` reads the Apps', whose keys are exposed only when serialised.

use gavel_pipeline::Failure;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};

use crate::Persona;

/// Each holds JSON, in Secrets Manager or in a server's directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Secret {
    Apps,
    Webhook,
    Models,
}

impl Secret {
    pub fn parse<T: DeserializeOwned>(self, json: &SecretString) -> Result<T, Failure> {
        // The parser's own message would quote the value.
        serde_json::from_str(json.expose_secret())
            .map_err(|_| Failure::permanent(format!("the secret {self} is not the JSON that `gavel setup` writes")))
    }
}

/// A misspelt persona is refused, or it would silently act as the gatekeeper.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AppSecret {
    pub gatekeeper: AppKeys,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reviewer: Option<AppKeys>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secretary: Option<AppKeys>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ci_doctor: Option<AppKeys>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AppKeys {
    pub id: u64,
    pub slug: String,
    /// Private keys as PEM, in the order to try them.
    #[serde(serialize_with = "expose")]
    pub keys: Vec<SecretString>,
}

impl AppSecret {
    /// One App that plays every persona.
    pub fn new(gatekeeper: AppKeys) -> Self {
        Self { gatekeeper, reviewer: None, secretary: None, ci_doctor: None }
    }

    /// The persona's own App, or else the gatekeeper's.
    pub fn app(&self, persona: Persona) -> &AppKeys {
        let own = match persona {
            Persona::Gatekeeper => &None,
            Persona::Reviewer => &self.reviewer,
            Persona::Secretary => &self.secretary,
            Persona::CiDoctor => &self.ci_doctor,
        };
        own.as_ref().unwrap_or(&self.gatekeeper)
    }
}

fn expose<S: Serializer>(keys: &[SecretString], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(keys.iter().map(ExposeSecret::expose_secret))
}
