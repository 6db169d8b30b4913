//! The changes that need no working tree: between two commits, and from a commit to the index.

use std::path::Path;

use gavel_change::{Change, FileStatus};
use gavel_pipeline::Failure;

use super::Git;
use super::change::{RENAMES, read};
use super::listing::list;
use super::objects::Objects;
use super::process::{line, optional_line};

impl Git {
    /// `paths` are git's pathspecs, from the top of the working tree. With none, the whole change is read.
    pub fn between(&self, base: &str, head: &str, paths: &[String]) -> Result<Change, Failure> {
        let (base, head) = (self.pin(base)?, self.pin(head)?);
        let listed = list(self.git(), "diff-tree", &[RENAMES[0], RENAMES[1], &base, &head], paths)?;
        read(listed, &mut Objects::open(self.git())?)
    }

    /// What a commit made now would hold. `index` is the file that git names to a hook, since `git commit --all` and
    /// `git commit PATH` each commit an index of their own.
    pub fn staged(&self, base: &str, index: Option<&Path>, paths: &[String]) -> Result<Change, Failure> {
        let mut git = self.git();
        git.envs(index.map(|index| ("GIT_INDEX_FILE", index)));
        let options = ["--cached", "--ita-invisible-in-index", RENAMES[0], RENAMES[1], &self.pin(base)?];
        let listed = list(git, "diff-index", &options, paths)?;
        if let Some(it) = listed.iter().find(|it| it.file.status == FileStatus::Modified && it.file.blob.is_none()) {
            return Err(Failure::permanent(format!("{:?} is in conflict; resolve it and `git add` it", it.file.path)));
        }
        read(listed, &mut Objects::open(self.git())?)
    }

    /// What a commit is a change to: its first parent, or [`Git::empty_tree`] if it has none.
    pub fn before(&self, commit: &str) -> Result<String, Failure> {
        let commit = self.pin(commit)?;
        if let Some(parent) =
            optional_line(self.git().args(["rev-parse", "--verify", "--quiet", &format!("{commit}^")]))?
        {
            return Ok(parent);
        }
        // The oldest commit of a shallow clone would otherwise pass for the first.
        let text = line(self.git().args(["cat-file", "commit", &commit]))?;
        if text.lines().nth(1).is_some_and(|header| header.starts_with("parent ")) {
            return Err(Failure::permanent(format!("the parent of {commit} is missing; run `git fetch --deepen 1`")));
        }
        self.empty_tree()
    }

    /// The base of a repository's first commit.
    pub fn empty_tree(&self) -> Result<String, Failure> {
        line(self.git().args(["hash-object", "-t", "tree", "--stdin"]))
    }
}
