//! A change on this machine: work in the repository, or a diff, which has a ledger for its content.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use gavel_change::Change;
use gavel_local::{Git, WorkingTree};
use gavel_lookup::Trees;
use gavel_pipeline::{Failure, Repository, Table};
use gavel_plan::{History, LocalRun, QuotedFile, Source};
use gavel_records::{Run, Subject, Target};
use gavel_verdict::Policy;

use super::files::{Files, Reviewable};
use super::history::LocalHistory;
use super::selected::{End, Selected};
use super::selection::{Selection, short};
use crate::checkout::Checkout;
use crate::committed::Committed;
use crate::error::hinted;
use crate::stages::new_run_id;
use crate::{identity, input, output};

const DIFF_ID: usize = 24;
const MOST_NAMED: usize = 50;

/// A change that has been read, and the commit that its standards come from.
pub struct Snapshot {
    pub change: Change,
    /// In a review of some paths, the change with the other edits that its look-ups see.
    pub whole: Option<Change>,
    pub history: Option<LocalHistory>,
    pub committed: Option<Committed>,
    pub files: Files,
}

impl Reviewable for Snapshot {
    fn trees(&self) -> Arc<dyn Trees> {
        self.files.trees()
    }
}

#[async_trait]
impl Source for Snapshot {
    async fn change(&self) -> Result<Change, Failure> {
        Ok(self.change.clone())
    }

    async fn whole(&self) -> Result<Option<Change>, Failure> {
        Ok(self.whole.clone())
    }

    fn history(&self) -> Option<&dyn History> {
        self.history.as_ref().map(|history| history as _)
    }

    fn without_look_ups(&self) -> Option<String> {
        if let Files::Missing(why) = self.files { Some(why.into()) } else { None }
    }

    async fn quoted_file(&self, run: &Run, path: &str) -> Result<QuotedFile, Failure> {
        let reviewed = match &self.files {
            Files::Missing(_) => None,
            Files::InGit(tree) => tree.of(run).await?.file(path)?.map(|text| text.to_string()),
        };
        Ok(QuotedFile { reviewed, on_branch: None })
    }

    async fn standard(&self, path: &str) -> Result<Option<Vec<u8>>, Failure> {
        let Some(committed) = &self.committed else { return Ok(None) };
        committed.standards.file(path, committed).await
    }

    fn linked(&self) -> &[String] {
        self.committed.as_ref().map_or(&[], |committed| &committed.standards.linked)
    }

    fn policy_links(&self) -> &[String] {
        self.committed.as_ref().map_or(&[], |committed| &committed.standards.policy_links)
    }
}

pub async fn diff(table: &Table, path: &Path, config: Option<&Path>) -> anyhow::Result<(LocalRun, Snapshot)> {
    let change = input::diff(path)?;
    let checkout = Checkout::here()?;
    let (policy, committed) = checkout.standards(config).await?;
    let files = Files::for_diff(checkout.git.as_ref().filter(|_| policy.look_ups), &change);
    let head = change.digest();
    let run = LocalRun {
        id: new_run_id(),
        target: target(table, &checkout, format!("diff {}", &head[..DIFF_ID])).await?,
        head: head.to_string().into(),
        base: Default::default(),
        base_branch: checkout.base_branch(),
        branch: None,
        author: String::new(),
        stated: Default::default(),
        policy,
    };
    Ok((run, Snapshot { change, whole: None, history: None, committed, files }))
}

pub async fn selected(
    table: &Table,
    selection: &Selection,
    config: Option<&Path>,
) -> anyhow::Result<(LocalRun, Snapshot)> {
    let checkout = selection.checkout()?;
    let Some(git) = &checkout.git else {
        return Err(hinted(
            "this directory is not in a git repository",
            "run it in one, or use --diff FILE or --pr URL",
        ));
    };
    // Git takes about as long to list a large repository's standards as to find and read the change, so it does both
    // at once.
    let reading = tokio::task::spawn_blocking({
        let (git, checkout, selection) = (git.clone(), checkout.clone(), selection.clone());
        move || {
            let selected = selection.select(&git, &checkout)?;
            anyhow::Ok((selected.change(&git)?, selected))
        }
    });
    let standards = checkout.standards(config).await;
    let ((WorkingTree { change, untracked }, whole), selected) = reading.await??;
    let (policy, committed) = standards?;
    announce(&selected, &change, &untracked);
    if change.files.is_empty() && change.over_limit.is_none() {
        selection.check_empty(&checkout)?;
    }
    let repository = identity::repository(table, Some(git)).await?;
    let shared_commit = checkout.default_branch.as_ref().map_or(&selected.head, |branch| &branch.commit);
    identity::remember(table, git, &repository, shared_commit).await?;
    Ok(run_of(repository, git, selected, (change, whole), policy, committed))
}

/// The change from one commit to another, for `gavel eval`.
pub fn between(
    checkout: &Checkout,
    git: &Git,
    [base, head]: [&str; 2],
    policy: Policy,
    committed: Committed,
) -> anyhow::Result<(LocalRun, Snapshot)> {
    let selected = Selected {
        base: base.into(),
        base_name: base.into(),
        base_branch: checkout.base_branch(),
        head: head.into(),
        end: End::Commit,
        paths: Vec::new(),
        ledger: head.into(),
        branch: None,
    };
    let (read, whole) = selected.change(git)?;
    Ok(run_of(crate::checkout::repository(Some(git)), git, selected, (read.change, whole), policy, Some(committed)))
}

fn run_of(
    repository: Repository,
    git: &Git,
    selected: Selected,
    (change, whole): (Change, Option<Change>),
    policy: Policy,
    committed: Option<Committed>,
) -> (LocalRun, Snapshot) {
    let files = selected.files(git, whole.as_ref().unwrap_or(&change));
    let Selected { base, base_branch, branch, head, ledger, .. } = selected.clone();
    let run = LocalRun {
        id: new_run_id(),
        target: Target { repository, subject: Subject::Local(ledger) },
        head: head.into(),
        base: base.into(),
        base_branch,
        branch,
        author: String::new(),
        stated: Default::default(),
        policy,
    };
    let history = Some(LocalHistory { git: git.clone(), selected });
    (run, Snapshot { change, whole, history, committed, files })
}

/// Tells the user before anything is sent.
fn announce(selected: &Selected, change: &Change, untracked: &[String]) {
    let against = format!("against {} ({})", selected.base_name, short(&selected.base));
    match change.over_limit {
        Some(_) => output::note(format!("the change {against} is too large to list")),
        None if change.files.is_empty() => output::note(format!("no file has changed {against}")),
        None => note_files(
            &format!("changed {against}"),
            &Vec::from_iter(change.files.iter().map(|file| file.path.clone())),
        ),
    }
    note_files("untracked, and part of the review", untracked);
    note_files("left out of the review", &Vec::from_iter(change.left_out.iter().map(|file| file.path.clone())));
}

fn note_files(what: &str, paths: &[String]) {
    if !paths.is_empty() {
        let (named, rest) = paths.split_at(paths.len().min(MOST_NAMED));
        let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
        output::note(format!("{what}: {}{more}", named.join(", ")));
    }
}

async fn target(table: &Table, checkout: &Checkout, ledger: String) -> anyhow::Result<Target> {
    Ok(Target {
        repository: identity::repository(table, checkout.git.as_ref()).await?,
        subject: Subject::Local(ledger),
    })
}
