//! What has been edited since a review of the working tree or the index.

use std::collections::{BTreeMap, BTreeSet};

use gavel_change::Change;
use gavel_local::{Git, WorkingTree};
use gavel_records::Run;

use super::selected::End;
use super::selection::{end_of, is_ledger_of};

/// The paths whose content is no longer what was reviewed.
#[derive(Default)]
pub struct Edited {
    pub tracked: Vec<String>,
    pub untracked: Vec<String>,
}

impl Edited {
    /// `reviewed` is the change that the run's look-ups saw. Nothing counts as edited from another branch.
    pub fn since(git: &Git, run: &Run, reviewed: &Change) -> anyhow::Result<Self> {
        let subject = &run.target.subject;
        let WorkingTree { change, untracked } = match end_of(subject) {
            _ if !is_ledger_of(subject, git.branch()?.as_deref()) || reviewed.over_limit.is_some() => {
                return Ok(Self::default());
            }
            End::Commit => return Ok(Self::default()),
            End::Index => WorkingTree { change: git.staged(&run.base, None, &[])?, untracked: Vec::new() },
            End::WorkingTree => git.working_tree(&run.base)?,
        };
        let blobs = |change: &Change| -> BTreeMap<_, _> {
            change.files.iter().map(|file| (file.path.clone(), file.blob.clone())).collect()
        };
        let (then, now) = (blobs(reviewed), blobs(&change));
        let paths: BTreeSet<_> =
            then.keys().chain(now.keys()).filter(|path| then.get(*path) != now.get(*path)).collect();
        let (untracked, tracked) = paths.into_iter().cloned().partition(|path| untracked.contains(path));
        Ok(Self { tracked, untracked })
    }
}
