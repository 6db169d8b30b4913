//! Reads the change and the files of a selection.

use std::path::Path;
use std::sync::Arc;

use gavel_change::Change;
use gavel_local::{Git, WorkingTree};
use gavel_pipeline::Failure;

use super::files::Files;
use crate::error::hinted;

/// A selection with its commits pinned.
#[derive(Clone)]
pub struct Selected {
    pub base: String,
    /// The base in words, such as `origin/main`.
    pub base_name: String,
    /// The branch whose rules apply.
    pub base_branch: String,
    /// The commit that is reviewed, or else the one that is checked out.
    pub head: String,
    pub end: End,
    /// From the top of the working tree.
    pub paths: Vec<String>,
    pub ledger: String,
}

/// Where the new version of the files is.
#[derive(Clone, Copy, PartialEq)]
pub enum End {
    WorkingTree,
    Index,
    Commit,
}

impl Selected {
    /// With no `paths`, the whole change.
    pub fn read(&self, git: &Git, paths: &[String]) -> Result<WorkingTree, Failure> {
        let change = match self.end {
            End::WorkingTree => return git.working_tree_within(&self.base, paths),
            End::Commit => git.between(&self.base, &self.head, paths)?,
            End::Index => {
                git.staged(&self.base, std::env::var_os("GIT_INDEX_FILE").as_deref().map(Path::new), paths)?
            }
        };
        Ok(WorkingTree { change, untracked: Vec::new() })
    }

    /// What look-ups see: the whole of the selected version, but of untracked files only those under review.
    pub fn files(&self, git: &Git, change: &Change, reviewed_untracked: Vec<String>) -> Files {
        if self.end == End::Commit {
            return Files::commit(git, &self.head);
        }
        if self.paths.is_empty() {
            return Files::after(git, &self.base, change);
        }
        let (git, selected) = (git.clone(), self.clone());
        Files::lazily(move || {
            let WorkingTree { mut change, untracked } = selected.read(&git, &[])?;
            if let Some(limit) = change.over_limit {
                return Err(Failure::permanent(format!("outside the named paths, {limit}")));
            }
            change.files.retain(|file| reviewed_untracked.contains(&file.path) || !untracked.contains(&file.path));
            git.files_after(&selected.base, &change).map(Arc::new)
        })
    }

    /// A mistyped path would otherwise pass, as a change with nothing in it.
    pub fn check_paths(&self, git: &Git, change: &Change) -> anyhow::Result<()> {
        let names = || change.files.iter().flat_map(|file| file.names());
        for path in self.paths.iter().filter(|_| change.over_limit.is_none()) {
            let is_changed = names().any(|name| Path::new(name).starts_with(path) || path.contains(['*', '?', '[']));
            if !is_changed && git.root().join(path).symlink_metadata().is_err() {
                let hint = "to name a commit, use --commit, --head or --base";
                return Err(hinted(format!("{path} is neither in the change nor in the working tree"), hint));
            }
        }
        Ok(())
    }
}
