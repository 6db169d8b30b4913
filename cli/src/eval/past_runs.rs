//! Runs for a repository's past changes. Each is what `gavel review --commit` would make today, except that its
//! authority docs are those of its own time: today's might describe the very bug.

use gavel_local::{Branch, Git};
use gavel_plan::{LocalRun, Standards};
use gavel_verdict::Policy;

use crate::checkout::Checkout;
use crate::committed::Committed;
use crate::review::{self, Snapshot};
use crate::stages::Stages;

pub struct PastRuns {
    pub git: Git,
    pub checkout: Checkout,
    pub policy: Policy,
    today: Standards,
}

impl PastRuns {
    /// `instead` replaces the repository's policy.
    pub async fn of(git: Git, instead: Option<Policy>, stages: &Stages) -> anyhow::Result<Self> {
        let default_branch = match git.default_branch()? {
            None => checked_out(&git)?,
            found => found,
        };
        let checkout = Checkout { git: Some(git.clone()), default_branch };
        let (policy, committed) = checkout.standards_under(instead).await?;
        let policy = stages.admit(policy)?;
        Ok(Self { git, checkout, policy, today: committed.map(|today| today.standards).unwrap_or_default() })
    }

    pub async fn between(&self, base: &str, head: &str) -> anyhow::Result<(LocalRun, Snapshot)> {
        let (mut committed, _) = Committed::read(&self.git, base, Some(self.policy.clone())).await?;
        committed.standards.withhold_as(&self.today, &self.policy);
        review::between(&self.checkout, &self.git, [base, head], self.policy.clone(), committed)
    }
}

/// Stands for the default branch of a repository that has none, so that its policy still applies.
fn checked_out(git: &Git) -> anyhow::Result<Option<Branch>> {
    let name = git.branch()?.unwrap_or_else(|| "HEAD".into());
    Ok(git.commit("HEAD")?.map(|commit| Branch { revision: name.clone(), name, commit, doubt: None }))
}
