//! A repository, its branches, and the checks that they require.

use std::collections::BTreeSet;

use gavel_ids::CommitSha;
use gavel_pipeline::Failure;
use serde::Deserialize;

use crate::api::{Caller, segment};
use crate::{Repo, wire};

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct RepositoryInfo {
    pub id: u64,
    /// `owner/name`.
    pub full_name: String,
    pub default_branch: String,
    pub private: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Branch {
    pub name: String,
    #[serde(rename = "commit", deserialize_with = "wire::sha_of")]
    pub sha: CommitSha,
    pub protected: bool,
    #[serde(default)]
    protection: Protection,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct RequiredCheck {
    pub context: String,
    /// The App that must report it. With none, anyone who can write may.
    #[serde(alias = "app_id")]
    pub integration_id: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
struct Protection {
    #[serde(default)]
    enabled: bool,
    required_status_checks: Option<ClassicChecks>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
struct ClassicChecks {
    enforcement_level: String,
    contexts: Vec<String>,
    checks: Vec<RequiredCheck>,
}

#[derive(Deserialize)]
struct Rule {
    parameters: Option<RuleParameters>,
}

#[derive(Deserialize)]
struct RuleParameters {
    #[serde(default)]
    required_status_checks: Vec<RequiredCheck>,
    #[serde(default)]
    required_approving_review_count: usize,
}

impl Branch {
    /// Only an admin can read how many reviews classic protection requires.
    pub fn has_classic_protection(&self) -> bool {
        self.protection.enabled
    }
}

impl ClassicChecks {
    fn required(self) -> Vec<RequiredCheck> {
        if self.enforcement_level == "off" {
            Vec::new()
        } else if self.checks.is_empty() {
            self.contexts.into_iter().map(|context| RequiredCheck { context, integration_id: None }).collect()
        } else {
            // App -1 means any App.
            let pinned = |id: Option<i64>| id.filter(|id| *id > 0);
            let checks = self.checks.into_iter();
            checks.map(|check| RequiredCheck { integration_id: pinned(check.integration_id), ..check }).collect()
        }
    }
}

impl Repo {
    pub async fn repository(&self) -> Result<Option<RepositoryInfo>, Failure> {
        self.send(&self.at("")).await?.optional()
    }

    pub async fn branches(&self) -> Result<Vec<Branch>, Failure> {
        self.list(self.at("/branches")).await
    }

    pub async fn branch(&self, name: &str) -> Result<Option<Branch>, Failure> {
        self.send(&self.at(format!("/branches/{}", segment(name)))).await?.optional()
    }

    /// The checks that rulesets and classic protection require on a branch.
    pub async fn branch_rules(&self, branch: &str) -> Result<Vec<RequiredCheck>, Failure> {
        let rules = self.rulesets(branch).await?;
        let classic = self.branch(branch).await?.and_then(|branch| branch.protection.required_status_checks);
        let from_rules = rules.into_iter().flat_map(|rule| rule.required_status_checks);
        let required: BTreeSet<_> = from_rules.chain(classic.unwrap_or_default().required()).collect();
        Ok(required.into_iter().collect())
    }

    /// How many approving reviews rulesets require on a branch.
    pub async fn required_reviews(&self, branch: &str) -> Result<usize, Failure> {
        Ok(self.rulesets(branch).await?.iter().map(|rule| rule.required_approving_review_count).fold(0, Ord::max))
    }

    async fn rulesets(&self, branch: &str) -> Result<Vec<RuleParameters>, Failure> {
        match self.list::<Rule>(self.at(format!("/rules/branches/{}", segment(branch)))).await {
            // A private repository on the free plan has no rulesets, and GitHub says so with a 403.
            Err(failure) if failure.message.contains("Upgrade to GitHub") => Ok(Vec::new()),
            rules => Ok(rules?.into_iter().filter_map(|rule| rule.parameters).collect()),
        }
    }
}
