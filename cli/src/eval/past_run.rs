//! The run for a past change, with nothing from its future in sight.

use gavel_local::Git;
use gavel_plan::LocalRun;
use gavel_records::{Subject, Target};
use gavel_verdict::Policy;

use crate::checkout;
use crate::committed::Committed;
use crate::review::{Files, Snapshot};
use crate::stages::new_run_id;

pub async fn past_run(git: &Git, base: &str, head: &str, policy: &Policy) -> anyhow::Result<(LocalRun, Snapshot)> {
    // Today's authority docs might describe the very bug.
    let (committed, _) = Committed::read(git, base, Some(policy.clone())).await?;
    let (change, files) = (git.change(base, Some(head))?, Files::commit(git, head));
    let run = LocalRun {
        id: new_run_id(),
        target: Target { repository: checkout::repository(Some(git)), subject: Subject::Local(head.into()) },
        head: head.to_owned().into(),
        base: base.to_owned().into(),
        base_branch: git.default_branch()?.map(|branch| branch.name).unwrap_or_default(),
        branch: None,
        author: String::new(),
        policy: policy.clone(),
    };
    Ok((run, Snapshot { change, whole: None, history: None, committed: Some(committed), files }))
}
