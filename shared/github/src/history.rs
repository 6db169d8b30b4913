//! Merge bases, and the commits since one. A list that GitHub cut short is marked as incomplete.

use gavel_ids::CommitSha;
use gavel_pipeline::Failure;
use serde::Deserialize;

use crate::api::{Call, Caller, segment, segments};
use crate::{Repo, wire};

/// GitHub lists no more commits than this, for a pull request or a comparison.
pub(crate) const LISTED_COMMITS: usize = 250;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Commit {
    pub sha: CommitSha,
    /// The login that the commit's e-mail address belongs to, if any.
    #[serde(default, deserialize_with = "wire::login")]
    pub author: Option<String>,
    #[serde(default, deserialize_with = "wire::login")]
    pub committer: Option<String>,
    #[serde(default)]
    pub parents: Vec<Parent>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Parent {
    pub sha: CommitSha,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commits {
    pub commits: Vec<Commit>,
    /// False when GitHub's cap of 250 hid some.
    pub complete: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MergeBase {
    pub sha: CommitSha,
    /// The base's commit that it was computed from.
    pub base_tip: CommitSha,
}

#[derive(Deserialize)]
struct Comparison {
    base_commit: Commit,
    merge_base_commit: Commit,
    commits: Vec<Commit>,
    total_commits: usize,
}

impl Repo {
    /// From the branch's tip as it is now. A pull request's own `base.sha` stays behind when the branch moves.
    pub async fn merge_base(&self, branch: &str, head: &str) -> Result<MergeBase, Failure> {
        // A bare name could also be a tag's.
        let Comparison { merge_base_commit, base_commit, .. } =
            self.send(&self.without_files(&format!("refs/heads/{branch}"), head)).await?.json()?;
        Ok(MergeBase { sha: merge_base_commit.sha, base_tip: base_commit.sha })
    }

    /// `None` if either end is gone, or they share no history.
    pub async fn merge_base_of(&self, base_sha: &str, head: &str) -> Result<Option<CommitSha>, Failure> {
        let found = self.send(&self.without_files(base_sha, head)).await?.optional::<Comparison>()?;
        Ok(found.map(|found| found.merge_base_commit.sha))
    }

    /// A comparison's second page lists no files, so it is served however large the diff is.
    fn without_files(&self, base: &str, head: &str) -> Call {
        self.at(compare(base, head)).query("per_page", 1).query("page", 2)
    }

    /// The commits that `head` has and `base` lacks, and their merge base.
    pub async fn commits_ahead(&self, base: &str, head: &str) -> Result<(Commits, CommitSha), Failure> {
        let Comparison { merge_base_commit, commits, total_commits, .. } =
            self.send(&self.at(compare(base, head))).await?.json()?;
        Ok((Commits { complete: commits.len() == total_commits, commits }, merge_base_commit.sha))
    }
}

fn compare(base: &str, head: &str) -> String {
    format!("/compare/{}...{}", segments(base), segment(head))
}
