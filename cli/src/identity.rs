//! Knows a repository again after its checkout has moved or been cloned, so that its findings are not left behind.

use gavel_ids::{CommitSha, digest};
use gavel_local::Git;
use gavel_pipeline::{Key, Repository, Retention, Table};
use serde::{Deserialize, Serialize};

use crate::checkout;

const CHECKOUTS: &str = "checkouts";

/// A place where a review has been made.
#[derive(PartialEq, Serialize, Deserialize)]
struct Known {
    repository: u64,
    /// A commit that it had then.
    commit: CommitSha,
}

fn key(git: &Git) -> Key {
    Key::new(CHECKOUTS, digest(&git.identity()).to_string())
}

/// A checkout in a new place is the repository whose last reviewed commit it has, if there is one.
pub async fn repository(table: &Table, git: Option<&Git>) -> anyhow::Result<Repository> {
    let by_place = checkout::repository(git);
    let Some(git) = git else { return Ok(by_place) };
    if let Some(known) = table.get::<Known>(&key(git)).await? {
        return Ok(Repository { id: known.repository, ..by_place });
    }
    let others: Vec<Known> = table.list(CHECKOUTS, "").await?;
    if others.is_empty() {
        return Ok(by_place);
    }
    let here = git.existing_commits(others.iter().map(|other| &*other.commit))?;
    let same = others.iter().find(|other| here.contains(&*other.commit));
    Ok(Repository { id: same.map_or(by_place.id, |same| same.repository), ..by_place })
}

/// `commit` should be one that every clone has.
pub async fn remember(table: &Table, git: &Git, repository: &Repository, commit: &str) -> anyhow::Result<()> {
    Ok(table.put(&key(git), &Known { repository: repository.id, commit: commit.into() }, Retention::Record).await?)
}
