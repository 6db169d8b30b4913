//! Which review on this machine a waiver or a dispute is about, and who gives it.

use std::collections::BTreeSet;

use gavel_dispatch::facts;
use gavel_local::LocalQueue;
use gavel_pipeline::{RunId, Table};
use gavel_records::{Pull, Run};
use gavel_verdict::{Act, Facts, FindingId};

use crate::error::hinted;
use crate::{checkout, identity, output, review, stored};

pub async fn on_finding(table: &Table, run: Option<&RunId>, id: FindingId, why: &str) -> anyhow::Result<(Run, Act)> {
    let git = checkout::git_here()?;
    let run = match run {
        Some(id) => stored::find(table, id).await?,
        None => {
            // Every ledger has an F1, so the latest run of some other work will not do.
            let (here, branch) = (
                identity::repository(table, git.as_ref()).await?,
                git.as_ref().map(|git| git.branch()).transpose()?.flatten(),
            );
            let is_ours = |run: &Run| {
                run.target.repository.id == here.id && review::is_ledger_of(&run.target.subject, branch.as_deref())
            };
            let none = || hinted("no recent review was made from here", "name the run with --run RUN");
            stored::latest(table, is_ours).await?.ok_or_else(none)?
        }
    };
    let run = newest_round(table, run, id).await?;
    gavel_migration::upgrade_run(table, &LocalQueue::new(), &run).await?;
    let login = || ["USER", "USERNAME"].into_iter().find_map(|name| std::env::var(name).ok());
    let who = git.map(|git| git.user()).or_else(login).unwrap_or_else(|| "unknown".into());
    Ok((run, Act { who, when: table.now().to_string(), why: why.trim().into(), operator: true, ..Act::default() }))
}

/// An act on an older round would print a verdict that is out of date. It goes to the newest round instead, if the
/// finding is there as the user saw it.
async fn newest_round(table: &Table, named: Run, id: FindingId) -> anyhow::Result<Run> {
    let Some(newest) = Pull::load(table, &named.target).await?.run.filter(|newest| *newest != named.id) else {
        return Ok(named);
    };
    let newest = stored::find(table, &newest).await?;
    let versions = |facts: Option<Facts>| -> BTreeSet<_> {
        let findings = facts.into_iter().flat_map(|facts| facts.findings).filter(|finding| finding.id == id);
        findings.map(|finding| (finding.code, finding.reported.gravity())).collect()
    };
    if versions(facts(table, &named).await?) != versions(facts(table, &newest).await?) {
        let message = format!("run {} is superseded, and {id} is not the same in the newest round", named.id);
        return Err(hinted(message, format!("read it with `gavel explain {0}`, and give --run {0}", newest.id)));
    }
    output::note(format!("run {} is superseded, so this applies to the newest round, {}", named.id, newest.id));
    Ok(newest)
}
