//! Reads the change and the files of a selection.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use gavel_change::{Change, FileStatus};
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
    /// The change within the selected paths. A renamed file keeps its old name, and so its blockers.
    pub fn change(&self, git: &Git) -> anyhow::Result<WorkingTree> {
        let read = self.read(git, &self.paths)?;
        self.check_paths(git, &read.change)?;
        let added = read.change.files.iter().filter(|file| file.status == FileStatus::Added);
        let added: HashSet<_> = added.map(|file| &file.path).collect();
        if self.paths.is_empty() || added.is_empty() {
            return Ok(read);
        }
        let renamed = self.read(git, &[])?.change.files.into_iter().filter(|file| added.contains(&file.path));
        let paths: Vec<_> = renamed.filter_map(|file| file.old_path).chain(self.paths.clone()).collect();
        Ok(if paths == self.paths { read } else { self.read(git, &paths)? })
    }

    /// With no `paths`, the whole change.
    fn read(&self, git: &Git, paths: &[String]) -> Result<WorkingTree, Failure> {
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

    /// A path that is mistyped, ignored or behind a link would otherwise pass, as a change with nothing in it.
    fn check_paths(&self, git: &Git, change: &Change) -> anyhow::Result<()> {
        for path in self.paths.iter().filter(|_| change.over_limit.is_none()) {
            let is_changed =
                change.files.iter().flat_map(|file| file.names()).any(|name| Path::new(name).starts_with(path));
            let has_files = |Change { files, left_out, .. }| !(files.is_empty() && left_out.is_empty());
            if !(is_changed || git.tracks(path)? || has_files(self.read(git, std::slice::from_ref(path))?.change)) {
                let hint = "ignored files and those behind a link are not read. To name a commit, use --commit, --head or --base";
                return Err(hinted(format!("{path} is neither in the change nor tracked by git"), hint));
            }
        }
        Ok(())
    }
}
