//! A commit's policy, authority docs and attributes, pinned to their blobs. GitHub and a local repository are both
//! read through here, so they follow the same symbolic links and guard the same files.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use async_trait::async_trait;
use futures::future::try_join_all;
use gavel_ask::AuthorityDoc;
use gavel_change::{TreeEntry, is_prose};
use gavel_pipeline::Failure;
use gavel_records::FAN_OUT;
use gavel_verdict::{POLICY_PATH, Policy, PolicyError};
use serde::{Deserialize, Serialize};

use crate::applicable::{ATTRIBUTES, is_standard};
use crate::imports::{Imports, can_import, relative_to};

const MAX_LINK_HOPS: usize = 4;

/// The content behind a tree's entries.
#[async_trait]
pub trait Blobs: Sync {
    async fn read(&self, sha: &str) -> Result<Vec<u8>, Failure>;
}

#[derive(Default, Serialize, Deserialize)]
pub struct Standards {
    /// Each path's blob, with symbolic links followed.
    blobs: BTreeMap<String, String>,
    /// The paths that links lead to or through, and those that a doc imports.
    pub linked: Vec<String>,
    /// Those of `linked` that the policy leads to.
    pub policy_links: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum BrokenPolicy {
    #[error("{POLICY_PATH} is not a file of this repository")]
    NotAFile,
    #[error("{POLICY_PATH}: {0}")]
    Invalid(PolicyError),
}

impl Standards {
    /// Also returns the policy, which is `instead` if that is given, or why it can't be read.
    pub async fn of(
        tree: &[TreeEntry],
        blobs: &dyn Blobs,
        instead: Option<Policy>,
    ) -> Result<(Self, Result<Policy, BrokenPolicy>), Failure> {
        let mut links =
            Links { blobs, tree: tree.iter().map(|entry| (&*entry.path, entry)).collect(), texts: HashMap::new() };
        let mut standards = Self::default();
        // The committed policy is guarded even when another is tried in its place.
        let policy_path = links.through_directories(POLICY_PATH, &mut standards.linked).await?;
        let committed = links.follow(&policy_path, &mut standards.linked).await?;
        let policy = match (instead, committed) {
            (Some(policy), _) => Ok(policy),
            (None, Some(sha)) => Policy::read(&blobs.read(&sha).await?).map_err(BrokenPolicy::Invalid),
            (None, None) if links.tree.contains_key(policy_path.as_str()) => Err(BrokenPolicy::NotAFile),
            (None, None) => Ok(Policy::default()),
        };
        standards.policy_links = standards.linked.clone();
        let authority = policy.as_ref().map_or_else(|_| Policy::default().authority, |policy| policy.authority.clone());
        let listed = tree.iter().map(|entry| &entry.path).filter(|path| is_standard(path, &authority));
        // The tree does not list a doc that is in a linked directory.
        for path in listed.chain(&authority).collect::<BTreeSet<_>>() {
            if let Some(sha) = links.follow(path, &mut standards.linked).await? {
                standards.blobs.insert(path.clone(), sha);
            }
        }
        standards.add_imports(&mut links).await?;
        Ok((standards, policy))
    }

    async fn add_imports(&mut self, links: &mut Links<'_>) -> Result<(), Failure> {
        let importers: Vec<_> = self.blobs.clone().into_iter().filter(|(path, _)| can_import(path)).collect();
        for batch in importers.chunks(FAN_OUT) {
            let contents = try_join_all(batch.iter().map(|(_, sha)| links.blobs.read(sha))).await?;
            for ((path, _), bytes) in batch.iter().zip(contents) {
                let mut imports = Imports::of(&AuthorityDoc::new(path, &bytes));
                while let Some(path) = imports.next_path() {
                    // Guarded even if it is missing, since adding it would add rules.
                    self.linked.push(path.clone());
                    let Some(sha) = links.follow(&path, &mut self.linked).await? else { continue };
                    if is_prose(&path) {
                        imports.follow(&AuthorityDoc::new(&path, &links.blobs.read(&sha).await?));
                    }
                    self.blobs.insert(path, sha);
                }
            }
        }
        Ok(())
    }

    /// Keeps the authority docs of this past commit, but leaves it to `today` which files are exempt or guarded.
    pub fn withhold_as(&mut self, today: &Self, policy: &Policy) {
        let is_attributes = |path: &str| path.rsplit('/').next() == Some(ATTRIBUTES);
        let is_withheld = |path: &str| policy.exempt.matches(path) && !today.blobs.contains_key(path);
        self.blobs.retain(|path, _| !is_attributes(path) && !is_withheld(path));
        self.blobs.extend(today.blobs.clone().into_iter().filter(|(path, _)| is_attributes(path)));
        (self.linked, self.policy_links) = (today.linked.clone(), today.policy_links.clone());
    }

    /// An authority doc or a `.gitattributes`.
    pub async fn file(&self, path: &str, blobs: &dyn Blobs) -> Result<Option<Vec<u8>>, Failure> {
        match self.blobs.get(path) {
            Some(sha) => blobs.read(sha).await.map(Some),
            None => Ok(None),
        }
    }
}

struct Links<'a> {
    blobs: &'a dyn Blobs,
    tree: HashMap<&'a str, &'a TreeEntry>,
    /// Each link's text by its blob, since many links say the same.
    texts: HashMap<String, String>,
}

impl Links<'_> {
    /// The blob that a path leads to. The paths on the way are added to `linked`.
    async fn follow(&mut self, path: &str, linked: &mut Vec<String>) -> Result<Option<String>, Failure> {
        let mut path = path.to_owned();
        for _ in 0..MAX_LINK_HOPS {
            path = self.through_directories(&path, linked).await?;
            let Some(&entry) = self.tree.get(path.as_str()).filter(|entry| !entry.is_submodule()) else { break };
            if !entry.is_symlink() {
                return Ok(Some(entry.sha.clone()));
            }
            let Some(target) = self.target(entry).await? else { break };
            path = target;
            linked.push(path.clone());
        }
        Ok(None)
    }

    /// The path with each link to a directory replaced by that directory. Both are added to `linked`.
    async fn through_directories(&mut self, path: &str, linked: &mut Vec<String>) -> Result<String, Failure> {
        let mut path = path.to_owned();
        for _ in 0..MAX_LINK_HOPS {
            let mut above = path.match_indices('/').filter_map(|(at, _)| self.tree.get(&path[..at]).copied());
            let Some(link) = above.find(|entry| entry.is_symlink()) else { break };
            linked.push(link.path.clone());
            let Some(directory) = self.target(link).await? else { break };
            path = format!("{directory}{}", &path[link.path.len()..]).trim_start_matches('/').to_owned();
            linked.push(path.clone());
        }
        Ok(path)
    }

    async fn target(&mut self, link: &TreeEntry) -> Result<Option<String>, Failure> {
        if !self.texts.contains_key(&link.sha) {
            let text = String::from_utf8_lossy(&self.blobs.read(&link.sha).await?).into_owned();
            self.texts.insert(link.sha.clone(), text);
        }
        Ok(relative_to(&link.path, &self.texts[&link.sha]))
    }
}
