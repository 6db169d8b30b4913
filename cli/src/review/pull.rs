//! A pull request, pinned to its commits, under the standards of its own repository's default branch.

use std::path::Path;

use gavel_dispatch::{GitHubSource, read_standards, read_stated};
use gavel_github::State;
use gavel_pipeline::Table;
use gavel_plan::LocalRun;
use gavel_records::Target;

use crate::error::hinted;
use crate::input;
use crate::remote_pull::{RemotePull, patiently};
use crate::stages::new_run_id;

pub async fn open(
    remote: &RemotePull,
    table: &Table,
    config: Option<&Path>,
) -> anyhow::Result<(LocalRun, GitHubSource)> {
    let named = config.map(input::policy).transpose()?;
    let pull = remote.found(patiently(async || remote.repo.pull(remote.number).await).await?)?;
    let default_branch = &pull.base.repo.default_branch;
    let (standards, policy) =
        patiently(async || read_standards(&remote.repo, default_branch, named.clone()).await).await?;
    let broken = |why| hinted(format!("on {default_branch}, {why}"), "repair it, or name a policy with --config");
    // GitHub's own `base.sha` stays behind when the branch moves. That is right only once the pull request is closed.
    let base = match pull.state {
        State::Open => patiently(async || remote.repo.merge_base(&pull.base.branch, &pull.head.sha).await).await?.sha,
        State::Closed => pull.base.sha.clone(),
    };
    let stated = patiently(async || read_stated(&remote.repo, &pull).await).await?;
    let run = LocalRun {
        id: new_run_id(),
        target: Target::pull(&remote.repository, remote.number),
        head: pull.head.sha.clone(),
        base: base.clone(),
        policy: policy.map_err(broken)?,
        base_branch: pull.stack_base.unwrap_or(pull.base.branch),
        // No merge is seen from here, so a branch that is used again would keep its findings for ever.
        branch: None,
        stated,
        author: pull.user.map(|user| user.login).unwrap_or_default(),
    };
    let head = pull.head.sha;
    Ok((run, GitHubSource { repo: remote.repo.clone(), table: table.clone(), standards, base, head }))
}
