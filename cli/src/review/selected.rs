//! Reads the change and the files of a selection.

use std::collections::HashSet;
use std::path::Path;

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
    /// The branch whose findings the work owns.
    pub branch: Option<String>,
}

/// Where the new version of the files is.
#[derive(Clone, Copy, PartialEq)]
pub enum End {
    WorkingTree,
    Index,
    Commit,
}

impl Selected {
    /// The change within the selected paths and, if there are any, the change that its look-ups see. Of untracked
    /// files that has only those under review. A renamed file keeps its old name, and so its blockers.
    pub fn change(&self, git: &Git) -> anyhow::Result<(WorkingTree, Option<Change>)> {
        let mut read = self.read(git, &self.paths)?;
        self.check_paths(git, &read.change)?;
        if self.paths.is_empty() || read.change.over_limit.is_some() {
            return Ok((read, None));
        }
        let WorkingTree { change: mut whole, untracked } = self.read(git, &[])?;
        let added = read.change.files.iter().filter(|file| file.status == FileStatus::Added);
        let added: HashSet<_> = added.map(|file| &file.path).collect();
        let renamed = whole.files.iter().filter(|file| added.contains(&file.path));
        let paths: Vec<_> =
            renamed.filter_map(|file| file.origin().map(str::to_owned)).chain(self.paths.clone()).collect();
        if paths != self.paths {
            read = self.read(git, &paths)?;
        }
        let unreviewed: HashSet<_> = &HashSet::from_iter(&untracked) - &HashSet::from_iter(&read.untracked);
        whole.files.retain(|file| !unreviewed.contains(&file.path));
        // A change that is too large to list has no files, and must still tell one version of these paths from another.
        if whole.over_limit.is_some() {
            whole.files.clone_from(&read.change.files);
        }
        Ok((read, Some(whole)))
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

    /// What look-ups see.
    pub fn files(&self, git: &Git, whole: &Change) -> Files {
        match (self.end, whole.over_limit) {
            (_, Some(limit)) => {
                Files::lazily(move || Err(Failure::permanent(format!("outside the named paths, {limit}"))))
            }
            (End::Commit, None) => Files::commit(git, &self.head),
            (_, None) => Files::after(git, &self.base, whole),
        }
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
