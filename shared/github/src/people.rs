//! People and what they may do. A permission that Gavel does not know counts as none.

use gavel_pipeline::Failure;
use serde::Deserialize;

use crate::Repo;
use crate::api::{Caller, segment};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct User {
    pub login: String,
    pub is_bot: bool,
}

/// Weakest first. GitHub shows triage as `Read` and maintain as `Write`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Permission {
    None,
    Read,
    Write,
    Admin,
}

impl Repo {
    pub async fn permission(&self, login: &str) -> Result<Permission, Failure> {
        #[derive(Deserialize)]
        struct Collaborator {
            permission: String,
        }
        let call = self.at(format!("/collaborators/{}/permission", segment(login)));
        let collaborator = self.send(&call).await?.optional::<Collaborator>()?;
        Ok(collaborator.and_then(|found| found.permission.parse().ok()).unwrap_or(Permission::None))
    }
}
