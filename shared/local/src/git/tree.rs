//! The files of one commit, read through one git process.

use std::process::Command;
use std::sync::{Mutex, PoisonError};

use gavel_change::{TreeEntry, to_text};
use gavel_pipeline::Failure;

use super::Git;
use super::objects::{Object, Objects};
use super::process::run;

pub struct Tree {
    git: Git,
    commit: String,
    objects: Mutex<Objects>,
}

impl Git {
    pub fn tree(&self, rev: &str) -> Result<Tree, Failure> {
        Ok(Tree { git: self.clone(), commit: self.pin(rev)?, objects: Mutex::new(Objects::open(self.git())?) })
    }
}

impl Tree {
    pub fn entries(&self) -> Result<Vec<TreeEntry>, Failure> {
        entries(self.git.git().args(["ls-tree", "-r", "-z", &self.commit]))
    }

    /// An entry's content. A symlink's is its target.
    pub fn blob(&self, id: &str) -> Result<Vec<u8>, Failure> {
        let unread =
            |why| Failure::permanent(format!("the blob {id} {why}; `git ls-tree -r {}` names it", self.commit));
        match self.objects.lock().unwrap_or_else(PoisonError::into_inner).read(id)? {
            Object::Blob(bytes) => Ok(bytes),
            Object::Absent => Err(unread("is not in the repository")),
            Object::TooLarge => Err(unread("is too large to read")),
        }
    }
}

/// Each row is `MODE TYPE ID`, with `--long` a size, and then a tab and the path.
pub(super) fn entries(ls_tree: &mut Command) -> Result<Vec<TreeEntry>, Failure> {
    let entry = |row: &str| {
        let (summary, path) = row.split_once('\t')?;
        let mut fields = summary.split_whitespace();
        let (mode, id, size) = (fields.next()?, fields.nth(1)?, fields.next().and_then(|size| size.parse().ok()));
        Some(TreeEntry { path: path.into(), mode: mode.into(), sha: id.into(), size })
    };
    let entries: Option<_> = to_text(&run(ls_tree)?).split_terminator('\0').map(entry).collect();
    entries.ok_or_else(|| Failure::permanent("git listed a tree in an unknown form"))
}
