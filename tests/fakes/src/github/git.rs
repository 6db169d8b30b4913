//! One repository's objects. Blobs and trees have the ids that git would give them.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use aws_lc_rs::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY};
use gavel_pipeline::Time;

use super::diff::FileDiff;

pub(super) const TREE: &str = "040000";
pub(super) const SYMLINK: &str = "120000";
pub(super) const SUBMODULE: &str = "160000";

/// What a commit does to one path.
#[derive(Clone, Debug)]
pub struct Edit {
    path: String,
    /// The mode and content, or `None` to delete.
    file: Option<(&'static str, Vec<u8>)>,
}

impl Edit {
    pub fn write(path: impl Into<String>, content: impl Into<Vec<u8>>) -> Self {
        Self { path: path.into(), file: Some(("100644", content.into())) }
    }

    pub fn executable(path: impl Into<String>, content: impl Into<Vec<u8>>) -> Self {
        Self { path: path.into(), file: Some(("100755", content.into())) }
    }

    pub fn symlink(path: impl Into<String>, target: &str) -> Self {
        Self { path: path.into(), file: Some((SYMLINK, target.into())) }
    }

    pub fn submodule(path: impl Into<String>, commit: &str) -> Self {
        Self { path: path.into(), file: Some((SUBMODULE, commit.into())) }
    }

    pub fn delete(path: impl Into<String>) -> Self {
        Self { path: path.into(), file: None }
    }
}

impl<P: Into<String>, C: Into<Vec<u8>>> From<(P, C)> for Edit {
    fn from((path, content): (P, C)) -> Self {
        Self::write(path, content)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Entry {
    pub mode: String,
    pub sha: String,
}

/// By path, or within a tree by name.
pub(super) type Files = BTreeMap<String, Entry>;

pub(super) struct Commit {
    pub sha: String,
    pub tree: String,
    pub files: Files,
    pub parents: Vec<String>,
    pub author: String,
    pub message: String,
    pub time: Time,
    /// Parents come before their children.
    order: usize,
}

/// What a new commit says of itself.
pub(super) struct Signed<'a> {
    pub author: &'a str,
    pub message: String,
    pub time: Time,
}

type Diffs = BTreeMap<(String, String), Arc<[FileDiff]>>;

#[derive(Default)]
pub(super) struct Git {
    pub blobs: BTreeMap<String, Vec<u8>>,
    pub trees: BTreeMap<String, Files>,
    pub commits: BTreeMap<String, Commit>,
    /// By commit. GitHub too keeps an archive once it is made.
    pub archives: BTreeMap<String, Vec<u8>>,
    pub diffs: RefCell<Diffs>,
}

fn object_id(kind: &str, content: &[u8]) -> String {
    let mut hash = Context::new(&SHA1_FOR_LEGACY_USE_ONLY);
    hash.update(format!("{kind} {}\0", content.len()).as_bytes());
    hash.update(content);
    hex::encode(hash.finish())
}

impl Git {
    pub fn edited(&mut self, mut files: Files, edits: Vec<Edit>) -> Files {
        for Edit { path, file } in edits {
            match file {
                None => files.remove(&path),
                Some((SUBMODULE, commit)) => {
                    files.insert(path, Entry { mode: SUBMODULE.into(), sha: String::from_utf8_lossy(&commit).into() })
                }
                Some((mode, content)) => {
                    let sha = object_id("blob", &content);
                    self.blobs.insert(sha.clone(), content);
                    files.insert(path, Entry { mode: mode.into(), sha })
                }
            };
        }
        files
    }

    /// An imported commit keeps its `sha`.
    pub fn commit(&mut self, sha: Option<String>, parents: Vec<String>, files: Files, signed: Signed) -> String {
        let Signed { author, message, time } = signed;
        let tree = self.store_tree(files.iter().map(|(path, entry)| (path.as_str(), entry)).collect());
        let order = self.commits.len();
        let text = || format!("{tree} {parents:?} {author} {} {order} {message}", time.0);
        let sha = sha.unwrap_or_else(|| object_id("commit", text().as_bytes()));
        let commit = Commit { sha: sha.clone(), tree, files, parents, author: author.into(), message, time, order };
        self.commits.entry(sha.clone()).or_insert(commit);
        sha
    }

    fn store_tree(&mut self, files: Vec<(&str, &Entry)>) -> String {
        let mut tree = Files::new();
        let mut directories: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        for (path, entry) in files {
            match path.split_once('/') {
                Some((directory, rest)) => directories.entry(directory).or_default().push((rest, entry)),
                None => drop(tree.insert(path.into(), entry.clone())),
            }
        }
        for (name, files) in directories {
            tree.insert(name.into(), Entry { mode: TREE.into(), sha: self.store_tree(files) });
        }
        let mut sorted: Vec<_> = tree.iter().collect();
        sorted.sort_by_cached_key(|(name, entry)| format!("{name}{}", if entry.mode == TREE { "/" } else { "" }));
        let mut content = Vec::new();
        for (name, Entry { mode, sha }) in sorted {
            content.extend(format!("{} {name}\0", mode.trim_start_matches('0')).bytes());
            content.extend(hex::decode(sha).unwrap_or_default());
        }
        let sha = object_id("tree", &content);
        self.trees.insert(sha.clone(), tree);
        sha
    }

    /// The commit and all that it descends from. An import may have left the oldest out.
    pub fn history<'a>(&'a self, sha: &'a str) -> BTreeSet<&'a str> {
        let (mut seen, mut next) = (BTreeSet::new(), vec![sha]);
        while let Some(sha) = next.pop() {
            if let Some(commit) = self.commits.get(sha).filter(|_| !seen.contains(sha)) {
                seen.insert(sha);
                next.extend(commit.parents.iter().map(String::as_str));
            }
        }
        seen
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Option<&Commit> {
        let (one, other) = (self.history(one), self.history(other));
        one.intersection(&other).map(|sha| &self.commits[*sha]).max_by_key(|commit| commit.order)
    }

    /// The commits of `head` that `base` lacks, oldest first.
    pub fn ahead(&self, base: &str, head: &str) -> Vec<&Commit> {
        let (base, head) = (self.history(base), self.history(head));
        let mut commits: Vec<_> = head.difference(&base).map(|sha| &self.commits[*sha]).collect();
        commits.sort_by_key(|commit| commit.order);
        commits
    }

    /// `onto` with the files that `head` changed since the two parted. Where both changed a file, `head` wins.
    pub fn merged(&self, onto: &str, head: &str) -> Files {
        let none = Files::new();
        let base = self.merge_base(onto, head).map_or(&none, |commit| &commit.files);
        let (mut files, head) = (self.commits[onto].files.clone(), &self.commits[head].files);
        files.retain(|path, _| head.contains_key(path) || !base.contains_key(path));
        let changed = head.iter().filter(|(path, entry)| base.get(*path) != Some(entry));
        files.extend(changed.map(|(path, entry)| (path.clone(), entry.clone())));
        files
    }
}
