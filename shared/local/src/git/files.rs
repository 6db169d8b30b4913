//! The files that look-ups are served from. They come from git's objects and from the change, never from the disk, so
//! no ignored file, link or attribute has a part in them.

use std::num::NonZero;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::thread;

use gavel_change::Change;
use gavel_pipeline::Failure;
use gavel_tree::{Pack, Tree};

use super::objects::Objects;
use super::tree::entries;
use super::{Git, WorkingTree};

/// Fewer blobs than this are not worth another git process.
const BLOBS_FOR_A_PROCESS: usize = 500;

impl Git {
    /// The files of a commit. Each is read when a look-up first needs it.
    pub fn files(&self, rev: &str) -> Result<Tree, Failure> {
        let listing = entries(self.offline().args(["ls-tree", "-r", "-z", "--long", &self.pin(rev)?]))?;
        let git = self.clone();
        Ok(Tree::new(listing, Arc::new(Pack::new()?))?.loading(move |ids, pack| git.load(ids, pack)))
    }

    /// The files after a change that was read from `base`: a later commit's, the index's or the working tree's.
    pub fn files_after(&self, base: &str, change: &Change) -> Result<Tree, Failure> {
        self.files(base)?.after(change)?.ok_or_else(|| Failure::permanent("the change does not apply to its base"))
    }

    /// The files after a diff, if `HEAD` or the working tree either takes the diff or has it already.
    pub fn files_for_diff(&self, diff: &Change) -> Result<Option<Tree>, Failure> {
        let head = self.files("HEAD")?;
        if let Some(files) = head.matching(diff)? {
            return Ok(Some(files));
        }
        let WorkingTree { mut change, untracked } = self.working_tree("HEAD")?;
        // An untracked file is under review only if the diff names it. So is a moved one, which may be withheld.
        let is_named = |path: &String| diff.files.iter().any(|file| file.path == *path);
        change
            .files
            .retain(|file| is_named(&file.path) || !(untracked.contains(&file.path) || file.origin().is_some()));
        head.after(&change)?.map_or(Ok(None), |working| working.matching(diff))
    }

    fn load(&self, ids: &[&str], pack: &Pack) -> Result<(), Failure> {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let read = |ids| Objects::open(self.offline())?.read_blobs(ids, |id, bytes| pack.add(id, bytes));
        thread::scope(|scope| {
            let parts = ids.chunks(ids.len().div_ceil(cores).max(BLOBS_FOR_A_PROCESS));
            let readers: Vec<_> = parts.map(|ids| scope.spawn(move || read(ids))).collect();
            readers.into_iter().try_for_each(|reader| reader.join().unwrap_or_else(|panic| resume_unwind(panic)))
        })
    }

    /// In a partial clone, git would otherwise fetch each blob that it lacks, one at a time.
    fn offline(&self) -> std::process::Command {
        let mut git = self.git();
        git.env("GIT_NO_LAZY_FETCH", "1");
        git
    }
}
