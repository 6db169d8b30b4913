//! Trees, blobs and files. A listing is complete or it fails: where GitHub truncates one, it is read in parts.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, TryStreamExt, stream};
use gavel_change::{MAX_FILE_BYTES, TreeEntry};
use gavel_pipeline::Failure;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Repo;
use crate::api::{Caller, segment, segments};
use crate::reply::{Created, Reply};

/// Well under GitHub's limit of 100 requests at once.
pub(crate) const CONCURRENCY: usize = 16;
const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

/// The entries that are only in the old tree, and those only in the new. A changed path is in both.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct TreeDifference {
    pub old: BTreeMap<String, TreeEntry>,
    pub new: BTreeMap<String, TreeEntry>,
}

#[derive(Default, Deserialize)]
struct Listing {
    sha: String,
    truncated: bool,
    tree: Vec<TreeEntry>,
}

/// One directory on the two sides.
struct Directory {
    prefix: String,
    old: Option<String>,
    new: Option<String>,
}

impl Repo {
    /// Every file of a commit, branch or tree, in path order.
    pub async fn tree(&self, ref_or_sha: &str) -> Result<Option<Vec<TreeEntry>>, Failure> {
        self.tree_within(ref_or_sha, usize::MAX).await
    }

    /// The same, but it stops once it has more than `most` files. Such a listing is not complete.
    pub async fn tree_within(&self, ref_or_sha: &str, most: usize) -> Result<Option<Vec<TreeEntry>>, Failure> {
        let Some(whole) = self.listing(ref_or_sha, true).await? else { return Ok(None) };
        let mut difference = TreeDifference::default();
        let root = Directory { prefix: String::new(), old: None, new: Some(whole.sha.clone()) };
        let below = difference.add(&root.prefix, self.untruncated(&root, [Listing::default(), whole]).await?);
        self.descend(&mut difference, below, most).await?;
        Ok(Some(difference.new.into_values().collect()))
    }

    /// A regular file's bytes, found by walking its directories. Only ids that GitHub has listed go into requests, so
    /// the path may be anyone's text.
    pub async fn listed_file(&self, ref_or_sha: &str, path: &str) -> Result<Option<Vec<u8>>, Failure> {
        let (mut id, mut is_file) = (ref_or_sha.to_owned(), false);
        for name in path.split('/') {
            let listing = if is_file { None } else { self.listing(&id, false).await? };
            let entry = listing.into_iter().flat_map(|listing| listing.tree).find(|entry| entry.path == name);
            let is_plain =
                |entry: &TreeEntry| !entry.is_symlink() && !entry.is_submodule() && entry.size <= Some(MAX_FILE_BYTES);
            let Some(entry) = entry.filter(is_plain) else { return Ok(None) };
            (is_file, id) = (!entry.is_tree(), entry.sha);
        }
        if is_file { self.blob(&id).await } else { Ok(None) }
    }

    pub async fn blob(&self, sha: &str) -> Result<Option<Vec<u8>>, Failure> {
        let call = self.at(format!("/git/blobs/{}", segment(sha))).raw();
        self.send(&call).await?.found().map(Reply::bytes).transpose()
    }

    /// A file's bytes. GitHub follows a symlink, and answers for a directory with a listing.
    pub async fn file(&self, path: &str, ref_or_sha: &str) -> Result<Option<Vec<u8>>, Failure> {
        let call = self.at(format!("/contents/{}", segments(path))).query("ref", ref_or_sha).raw();
        self.send(&call).await?.found().map(Reply::bytes).transpose()
    }

    /// The blob ids of the files that `new` adds or changes.
    pub async fn changed_blobs(&self, old: &str, new: &str) -> Result<BTreeSet<String>, Failure> {
        Ok(self.tree_difference(old, new).await?.new.into_values().map(|entry| entry.sha).collect())
    }

    pub(crate) async fn tree_difference(&self, old: &str, new: &str) -> Result<TreeDifference, Failure> {
        let mut difference = TreeDifference::default();
        let root = Directory { prefix: String::new(), old: Some(old.into()), new: Some(new.into()) };
        self.descend(&mut difference, vec![root], usize::MAX).await?;
        Ok(difference)
    }

    async fn descend(
        &self,
        difference: &mut TreeDifference,
        mut level: Vec<Directory>,
        most: usize,
    ) -> Result<(), Failure> {
        while !level.is_empty() {
            let mut reads = stream::iter(std::mem::take(&mut level))
                .map(|directory| async move {
                    let sides = self.both_sides(&directory, true).await?;
                    Ok::<_, Failure>((self.untruncated(&directory, sides).await?, directory.prefix))
                })
                .buffered(CONCURRENCY / 2);
            while let Some((sides, prefix)) = reads.try_next().await? {
                level.extend(difference.add(&prefix, sides));
                if difference.new.len() > most {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// All the files below a directory if the recursive listings hold them, or else its direct entries.
    async fn untruncated(&self, directory: &Directory, sides: [Listing; 2]) -> Result<[Vec<TreeEntry>; 2], Failure> {
        if !sides.iter().any(|side| side.truncated) {
            return Ok(sides.map(|side| side.tree.into_iter().filter(|entry| !entry.is_tree()).collect()));
        }
        let [old, new] = self.both_sides(directory, false).await?;
        if old.truncated || new.truncated {
            let prefix = &directory.prefix;
            return Err(Failure::permanent(format!("the directory /{prefix} has more entries than GitHub will list")));
        }
        Ok([old.tree, new.tree])
    }

    async fn both_sides(&self, directory: &Directory, recursive: bool) -> Result<[Listing; 2], Failure> {
        let side = |sha: Option<String>| async move {
            match sha {
                Some(sha) => (self.listing(&sha, recursive).await?)
                    .ok_or_else(|| Failure::permanent(format!("GitHub answers 404 for the tree of {sha}"))),
                None => Ok(Listing::default()),
            }
        };
        futures::future::try_join(side(directory.old.clone()), side(directory.new.clone())).await.map(Into::into)
    }

    async fn listing(&self, ref_or_sha: &str, recursive: bool) -> Result<Option<Listing>, Failure> {
        let call = self.at(format!("/git/trees/{}", segments(ref_or_sha)));
        let listing = self.send(&if recursive { call.query("recursive", 1) } else { call }).await?.optional()?;
        if listing.is_some() {
            return Ok(listing);
        }
        // GitHub can answer 404 for the empty tree, which is common in first commits. The tree counts as empty only if
        // the commit names the empty tree. Otherwise a hidden tree would look like one with no policy.
        let call = self.at(format!("/commits/{}", segments(ref_or_sha))).query("per_page", 1);
        let commit = self.send(&call).await?.found().map(|reply| reply.created::<Value>()).transpose()?;
        let is_empty = matches!(commit, Some(Created::Yes(commit)) if commit["commit"]["tree"]["sha"] == EMPTY_TREE);
        Ok(is_empty.then(Listing::default))
    }
}

impl TreeDifference {
    /// Records the files that differ, and returns the directories that do.
    fn add(&mut self, prefix: &str, sides: [Vec<TreeEntry>; 2]) -> Vec<Directory> {
        let by_path = |entries: Vec<TreeEntry>| -> BTreeMap<String, TreeEntry> {
            let mut placed = BTreeMap::new();
            for entry in entries {
                let mut path = format!("{prefix}{}", entry.path);
                // Names that are not UTF-8 can look alike in JSON, and one must not hide another.
                while placed.contains_key(&path) {
                    path.push(char::REPLACEMENT_CHARACTER);
                }
                placed.insert(path.clone(), TreeEntry { path, ..entry });
            }
            placed
        };
        let [old, new] = sides.map(by_path);
        let differing: BTreeSet<_> =
            old.keys().chain(new.keys()).filter(|path| old.get(*path) != new.get(*path)).collect();
        let mut below = Vec::new();
        for path in differing {
            let subtree = |entry: Option<&TreeEntry>, files: &mut BTreeMap<String, TreeEntry>| {
                let entry = entry?;
                if !entry.is_tree() {
                    files.insert(path.clone(), entry.clone());
                }
                entry.is_tree().then(|| entry.sha.clone())
            };
            let (old, new) = (subtree(old.get(path), &mut self.old), subtree(new.get(path), &mut self.new));
            if old.is_some() || new.is_some() {
                below.push(Directory { prefix: format!("{path}/"), old, new });
            }
        }
        below
    }
}
