//! People and what they may do. A permission that Gavel does not know counts as none.

use std::collections::HashMap;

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

/// Someone with write access.
#[derive(Deserialize)]
pub struct Maintainer {
    pub login: String,
    #[serde(default)]
    permissions: HashMap<String, bool>,
}

impl Maintainer {
    pub fn is_admin(&self) -> bool {
        self.permissions.get("admin") == Some(&true)
    }
}

impl Repo {
    /// `None` if there are more than one page holds.
    pub async fn maintainers(&self) -> Result<Option<Vec<Maintainer>>, Failure> {
        let reply = self.send(&self.at("/collaborators").query("permission", "push").query("per_page", 100)).await?;
        Ok(Some(reply.json()?).filter(|_| reply.next_page().is_none()))
    }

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
