//! Pull requests and their commits.

use gavel_pipeline::Failure;
use serde::{Deserialize, Deserializer};

use crate::api::{Caller, segment};
use crate::{Repo, RepositoryInfo, User, wire};

/// GitHub lists no more of a pull request's commits than this.
const LISTED_COMMITS: usize = 250;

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
    pub sha: String,
    #[serde(rename = "ref")]
    pub branch: String,
    /// `None` once the fork is deleted.
    #[serde(default, rename = "repo", deserialize_with = "wire::id_of")]
    pub repo_id: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Base {
    pub sha: String,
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

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Commit {
    pub sha: String,
    /// The login that the commit's e-mail address belongs to, if any.
    #[serde(default, deserialize_with = "wire::login")]
    pub author: Option<String>,
    #[serde(default, deserialize_with = "wire::login")]
    pub committer: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PullCommits {
    pub commits: Vec<Commit>,
    /// False when GitHub's cap of 250 hid some.
    pub complete: bool,
}

impl Repo {
    pub async fn pull(&self, number: u64) -> Result<Option<Pull>, Failure> {
        self.send(&self.at(format!("/pulls/{number}"))).await?.optional()
    }

    pub async fn open_pulls(&self) -> Result<Vec<Pull>, Failure> {
        self.list(self.at("/pulls").query("state", "open")).await
    }

    /// The pull requests that contain a commit, at their head or not.
    pub async fn pulls_for_commit(&self, sha: &str) -> Result<Vec<Pull>, Failure> {
        self.list(self.at(format!("/commits/{}/pulls", segment(sha)))).await
    }

    pub async fn pull_commits(&self, number: u64) -> Result<PullCommits, Failure> {
        let commits: Vec<Commit> = self.list(self.at(format!("/pulls/{number}/commits"))).await?;
        let complete = commits.len() < LISTED_COMMITS
            || self.pull(number).await?.and_then(|pull| pull.commits) == Some(commits.len() as u64);
        Ok(PullCommits { commits, complete })
    }
}
