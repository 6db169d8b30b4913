//! A change on GitHub, pinned to its commits, and the default branch's standards, pinned to their blobs.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use gavel_app::{Grant, Persona};
use gavel_change::{Change, MAX_FILES, to_text};
use gavel_github::{GitHub, Repo};
use gavel_ids::CommitSha;
use gavel_pipeline::{Failure, Table};
use gavel_plan::{BaseEdit, Blobs, History, QuotedFile, Source, Sources, Standards};
use gavel_records::Run;
use gavel_verdict::Policy;

/// Also returns the policy, which is `instead` if that is given, or why it can't be read.
pub async fn read_standards(
    repo: &Repo,
    default_branch: &str,
    instead: Option<Policy>,
) -> Result<(Standards, Result<Policy, String>), Failure> {
    // A bare name could also be a tag's, and anyone who can push can make a tag.
    let tree = repo.tree(&format!("heads/{default_branch}")).await?;
    let tree = tree.ok_or_else(|| Failure::permanent(format!("the default branch {default_branch} can't be found")))?;
    let (standards, policy) = Standards::of(&tree, &RepoBlobs(repo), instead).await?;
    Ok((standards, policy.map_err(|broken| broken.to_string())))
}

struct RepoBlobs<'a>(&'a Repo);

#[async_trait]
impl Blobs for RepoBlobs<'_> {
    async fn read(&self, sha: &str) -> Result<Vec<u8>, Failure> {
        let unserved = || Failure::retry(format!("GitHub lists the blob {sha} but does not serve it"));
        self.0.blob(sha).await?.ok_or_else(unserved)
    }
}

pub struct GitHubSource {
    pub repo: Repo,
    /// Keeps the progress of reading a large change.
    pub table: Table,
    pub standards: Standards,
    pub base: CommitSha,
    pub head: CommitSha,
}

#[async_trait]
impl Source for GitHubSource {
    async fn change(&self) -> Result<Change, Failure> {
        Ok(self.repo.change(&self.base, &self.head, MAX_FILES, &self.table).await?.change)
    }

    fn history(&self) -> Option<&dyn History> {
        Some(self)
    }

    async fn widen(&self, change: &mut Change, paths: &HashSet<String>) {
        self.repo.add_surroundings(change, &self.head, |file| paths.contains(&file.path)).await;
    }

    async fn quoted_file(&self, run: &Run, path: &str) -> Result<QuotedFile, Failure> {
        // In a stack, the merge base holds a lower pull request's lines, which nobody may have reviewed yet.
        let branch = format!("heads/{}", run.base_branch);
        let (reviewed, on_branch) =
            futures::try_join!(self.repo.listed_file(&self.head, path), self.repo.listed_file(&branch, path))?;
        let text = |bytes: Vec<u8>| to_text(&bytes).into_owned();
        Ok(QuotedFile { reviewed: reviewed.map(text), on_branch: Some(text(on_branch.unwrap_or_default())) })
    }

    async fn standard(&self, path: &str) -> Result<Option<Vec<u8>>, Failure> {
        self.standards.file(path, &RepoBlobs(&self.repo)).await
    }

    fn linked(&self) -> &[String] {
        &self.standards.linked
    }

    fn policy_links(&self) -> &[String] {
        &self.standards.policy_links
    }
}

#[async_trait]
impl History for GitHubSource {
    async fn commits(&self, run: &Run) -> Result<BTreeSet<CommitSha>, Failure> {
        let Some(number) = run.target.number() else { return Ok(BTreeSet::new()) };
        // A comparison would list them too, but GitHub gives up on that for a large change.
        Ok(self.repo.pull_commits(number).await?.commits.into_iter().map(|commit| commit.sha).collect())
    }

    async fn base_edits(&self, earlier: &CommitSha) -> Result<BTreeMap<String, BaseEdit>, Failure> {
        let files = self.repo.differing_files(earlier, &self.base).await?;
        Ok(files.into_iter().map(|(path, [then, now])| (path, BaseEdit { then, now })).collect())
    }
}

pub struct OnGitHub {
    pub github: GitHub,
    pub table: Table,
}

#[async_trait]
impl Sources for OnGitHub {
    async fn of(&self, run: &Run) -> Result<Arc<dyn Source>, Failure> {
        let repo = self.github.repo(&run.target.repository, Persona::Gatekeeper, Grant::Read);
        let standards =
            if let Some(stored) = &run.standards { self.table.load(stored).await? } else { Default::default() };
        let (base, head) = (run.base.clone(), run.head.clone());
        Ok(Arc::new(GitHubSource { repo, table: self.table.clone(), standards, base, head }))
    }
}
