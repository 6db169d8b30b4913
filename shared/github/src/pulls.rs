//! Pull requests and their commits.

use gavel_ids::CommitSha;
use gavel_pipeline::Failure;
use serde::{Deserialize, Deserializer};

use crate::api::Caller;
use crate::history::LISTED_COMMITS;
use crate::{Commit, Commits, Repo, RepositoryInfo, User, wire};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Open,
    Closed,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Pull {
    pub number: u64,
    pub state: State,
    #[serde(default)]
    pub draft: bool,
    /// Lists have no `merged`, but every reply has `merged_at`.
    #[serde(default, rename = "merged_at", deserialize_with = "wire::is_present")]
    pub merged: bool,
    pub title: String,
    #[serde(default, deserialize_with = "wire::or_default")]
    pub body: String,
    #[serde(default, deserialize_with = "wire::user")]
    pub user: Option<User>,
    pub head: Head,
    pub base: Base,
    /// Such as `MEMBER` or `FIRST_TIME_CONTRIBUTOR`.
    pub author_association: String,
    /// Lists leave out this count and the next three.
    pub changed_files: Option<u64>,
    pub additions: Option<u64>,
    pub deletions: Option<u64>,
    pub commits: Option<u64>,
    pub html_url: String,
    /// The branch that the whole stack targets, if this pull request is in one.
    #[serde(default, rename = "stack", deserialize_with = "stack_base")]
    pub stack_base: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Head {
    pub sha: CommitSha,
    #[serde(rename = "ref")]
    pub branch: String,
    /// `None` once the fork is deleted.
    #[serde(default, rename = "repo", deserialize_with = "wire::id_of")]
    pub repo_id: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Base {
    /// The base branch's tip when the pull request last changed, which may be stale. See [`Repo::merge_base`].
    pub sha: CommitSha,
    #[serde(rename = "ref")]
    pub branch: String,
    pub repo: RepositoryInfo,
}

fn stack_base<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    #[derive(Deserialize)]
    struct Stack {
        base: Target,
    }
    #[derive(Deserialize)]
    struct Target {
        r#ref: String,
    }
    Ok(Option::<Stack>::deserialize(from)?.map(|stack| stack.base.r#ref))
}

impl Pull {
    /// True if it has more commits than GitHub will list.
    pub fn has_unlisted_commits(&self) -> bool {
        self.commits.is_some_and(|count| count > LISTED_COMMITS as u64)
    }
}

impl Repo {
    pub async fn pull(&self, number: u64) -> Result<Option<Pull>, Failure> {
        self.send(&self.at(format!("/pulls/{number}"))).await?.optional()
    }

    pub async fn open_pulls(&self) -> Result<Vec<Pull>, Failure> {
        self.list(self.at("/pulls").query("state", "open")).await
    }

    pub async fn open_pulls_into(&self, branch: &str) -> Result<Vec<Pull>, Failure> {
        self.list(self.at("/pulls").query("state", "open").query("base", branch)).await
    }

    pub async fn pull_commits(&self, number: u64) -> Result<Commits, Failure> {
        let commits: Vec<Commit> = self.list(self.at(format!("/pulls/{number}/commits"))).await?;
        let complete = commits.len() < LISTED_COMMITS
            || self.pull(number).await?.and_then(|pull| pull.commits) == Some(commits.len() as u64);
        Ok(Commits { commits, complete })
    }
}
