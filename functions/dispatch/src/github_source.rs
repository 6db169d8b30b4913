//! A change on GitHub, pinned to its commits, and the default branch's standards, pinned to their blobs.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use gavel_change::Change;
use gavel_github::{GitHub, Repo, TreeEntry};
use gavel_pipeline::{Failure, Grant, Persona, Table};
use gavel_records::Run;
use gavel_verdict::{POLICY_PATH, Policy};
use serde::{Deserialize, Serialize};

use crate::plan::is_standard;
use crate::{MAX_FILES, Source, Sources};

const MAX_LINK_HOPS: usize = 4;

#[derive(Default, Serialize, Deserialize)]
pub struct Standards {
    /// Each path's blob, with symbolic links followed.
    blobs: BTreeMap<String, String>,
    linked: Vec<String>,
    /// Those of `linked` that the policy leads to.
    policy_links: Vec<String>,
}

impl Standards {
    /// Also returns the policy, which is `instead` if that is given, or why it can't be read.
    pub async fn read(
        repo: &Repo,
        default_branch: &str,
        instead: Option<Policy>,
    ) -> Result<(Self, Result<Policy, String>), Failure> {
        // A bare name could also be a tag's, and anyone who can push can make a tag.
        let tree = repo.tree(&format!("heads/{default_branch}")).await?;
        let tree =
            tree.ok_or_else(|| Failure::permanent(format!("the default branch {default_branch} can't be found")))?;
        let mut links =
            Links { repo, tree: tree.iter().map(|entry| (&*entry.path, entry)).collect(), texts: HashMap::new() };
        let mut standards = Self::default();
        let policy = match (instead, links.tree.contains_key(POLICY_PATH)) {
            (Some(policy), _) => Ok(policy),
            (None, false) => Ok(Policy::default()),
            (None, true) => match links.follow(POLICY_PATH, &mut standards.linked).await? {
                Some(sha) => Policy::read(&blob(repo, &sha).await?).map_err(|error| format!("{POLICY_PATH}: {error}")),
                None => Err(format!("{POLICY_PATH} is not a file of this repository")),
            },
        };
        standards.policy_links = standards.linked.clone();
        let authority = policy.clone().unwrap_or_default().authority;
        for entry in tree.iter().filter(|entry| is_standard(&entry.path, &authority)) {
            if let Some(sha) = links.follow(&entry.path, &mut standards.linked).await? {
                standards.blobs.insert(entry.path.clone(), sha);
            }
        }
        Ok((standards, policy))
    }
}

struct Links<'a> {
    repo: &'a Repo,
    tree: HashMap<&'a str, &'a TreeEntry>,
    /// Each link's text by its blob, since many links say the same.
    texts: HashMap<String, String>,
}

impl Links<'_> {
    /// The blob that a path leads to. The paths on the way are added to `linked`.
    async fn follow(&mut self, path: &str, linked: &mut Vec<String>) -> Result<Option<String>, Failure> {
        let mut path = path.to_owned();
        for _ in 0..MAX_LINK_HOPS {
            let Some(entry) = self.tree.get(path.as_str()).filter(|entry| !entry.is_submodule()) else { break };
            if !entry.is_symlink() {
                return Ok(Some(entry.sha.clone()));
            }
            if !self.texts.contains_key(&entry.sha) {
                let text = String::from_utf8_lossy(&blob(self.repo, &entry.sha).await?).into_owned();
                self.texts.insert(entry.sha.clone(), text);
            }
            let mut parts: Vec<&str> = path.split('/').collect();
            for step in std::iter::once("..").chain(self.texts[&entry.sha].split('/')) {
                match step {
                    "." => {}
                    ".." => drop(parts.pop()),
                    name => parts.push(name),
                }
            }
            path = parts.join("/");
            linked.push(path.clone());
        }
        Ok(None)
    }
}

async fn blob(repo: &Repo, sha: &str) -> Result<Vec<u8>, Failure> {
    repo.blob(sha).await?.ok_or_else(|| Failure::retry(format!("GitHub lists the blob {sha} but does not serve it")))
}

pub struct GitHubSource {
    pub repo: Repo,
    /// Keeps the progress of reading a large change.
    pub table: Table,
    pub standards: Standards,
    pub base: String,
    pub head: String,
}

#[async_trait]
impl Source for GitHubSource {
    async fn change(&self) -> Result<Change, Failure> {
        Ok(self.repo.change(&self.base, &self.head, MAX_FILES, &self.table).await?.change)
    }

    async fn widen(&self, change: &mut Change, paths: &HashSet<String>) {
        self.repo.add_surroundings(change, &self.head, |file| paths.contains(&file.path)).await;
    }

    async fn standard(&self, path: &str) -> Result<Option<Vec<u8>>, Failure> {
        match self.standards.blobs.get(path) {
            Some(sha) => blob(&self.repo, sha).await.map(Some),
            None => Ok(None),
        }
    }

    fn linked(&self) -> &[String] {
        &self.standards.linked
    }

    fn policy_links(&self) -> &[String] {
        &self.standards.policy_links
    }
}

pub struct OnGitHub {
    pub github: GitHub,
    pub table: Table,
}

#[async_trait]
impl Sources for OnGitHub {
    async fn of(&self, run: &Run) -> Result<Arc<dyn Source>, Failure> {
        Ok(Arc::new(GitHubSource {
            repo: self.github.repo(&run.target.repository, Persona::Gatekeeper, Grant::Read),
            table: self.table.clone(),
            standards: if let Some(standards) = &run.standards {
                self.table.load(standards).await?
            } else {
                Standards::default()
            },
            base: run.base.clone(),
            head: run.head.clone(),
        }))
    }
}
