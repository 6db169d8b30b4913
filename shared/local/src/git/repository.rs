//! Branches and revisions. A revision is resolved to an id first, so git can never read it as an option.

use std::path::{Path, PathBuf};
use std::process::Command;

use gavel_pipeline::Failure;

use super::process::{git, line, optional_line};

/// The directories that mark the top of a workspace of Jujutsu, Mercurial and Sapling.
const OTHER_SYSTEMS: [&str; 3] = [".jj", ".hg", ".sl"];

#[derive(Clone, Debug)]
pub struct Git {
    root: PathBuf,
    /// The `.git` directory that all worktrees share.
    pub(super) common_dir: PathBuf,
    pub(super) index: PathBuf,
}

impl Git {
    /// `dir` is any directory of a working tree.
    pub fn open(dir: &Path) -> Result<Self, Failure> {
        let unopened = |why| Failure::permanent(format!("{dir:?} can't be read as a git working tree: {why}"));
        let wanted =
            ["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir", "--git-path", "index"];
        let paths = line(git(dir).args(wanted)).map_err(|failure| unopened(failure.message))?;
        let [root, common_dir, index] = paths
            .split('\n')
            .map(PathBuf::from)
            .collect::<Vec<_>>()
            .try_into()
            .map_err(|_| unopened("its path has a line break".into()))?;
        Ok(Self { root, common_dir, index })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The same for all the worktrees of a repository.
    pub fn identity(&self) -> String {
        self.common_dir.to_string_lossy().into_owned()
    }

    /// `None` on a detached head.
    pub fn branch(&self) -> Result<Option<String>, Failure> {
        let name = optional_line(self.git().args(["symbolic-ref", "--quiet", "HEAD"]))?;
        Ok(name.and_then(|name| name.strip_prefix("refs/heads/").map(str::to_owned)))
    }

    /// The id of the commit that `rev` names.
    pub fn resolve(&self, rev: &str) -> Result<String, Failure> {
        self.commit(rev)?.ok_or_else(|| Failure::permanent(format!("{rev:?} names no commit in this repository")))
    }

    /// Saves a process where `rev` is a whole id already. The command that is given it then says if it names nothing.
    pub(super) fn pin(&self, rev: &str) -> Result<String, Failure> {
        let is_id = matches!(rev.len(), 40 | 64) && rev.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_id { Ok(rev.to_owned()) } else { self.resolve(rev) }
    }

    /// With `merging`, it is the one that `b` will have once that commit is merged into it.
    pub fn merge_base(&self, a: &str, b: &str, merging: Option<&str>) -> Result<String, Failure> {
        let merging = merging.map(|rev| self.pin(rev)).transpose()?;
        optional_line(self.git().arg("merge-base").args([self.pin(a)?, self.pin(b)?]).args(merging))?.ok_or_else(|| {
            Failure::permanent(format!(
                "{a:?} and {b:?} share no commit; in a shallow clone, run `git fetch --unshallow`"
            ))
        })
    }

    /// The commit that is being merged into the working tree, if a merge is not yet committed.
    pub fn merging(&self) -> Result<Option<String>, Failure> {
        if self.index.with_file_name("MERGE_HEAD").exists() { self.commit("MERGE_HEAD") } else { Ok(None) }
    }

    /// Whether the index has a file at this pathspec, which is from the top of the working tree.
    pub fn tracks(&self, path: &str) -> Result<bool, Failure> {
        Ok(!line(self.git().args(["ls-files", "--", &format!("./{path}")]))?.is_empty())
    }

    /// Why `dir`, which is within the working tree, is not a part of it that git follows.
    pub fn disowns(&self, dir: &Path) -> Result<Option<&'static str>, Failure> {
        let mut below_root = dir.ancestors().take_while(|above| !above.join(".git").exists()).peekable();
        if below_root.peek().is_none() {
            return Ok(None);
        }
        if below_root.any(|above| OTHER_SYSTEMS.iter().any(|name| above.join(name).is_dir())) {
            return Ok(Some("it is in a workspace of jj or another version control system, with no `.git` of its own"));
        }
        let ignored = optional_line(self.git().args(["check-ignore", "--"]).arg(dir))?;
        Ok(ignored.map(|_| "git ignores it"))
    }

    /// The current user's name, from git's settings or else from the environment.
    pub fn user(&self) -> String {
        let configured =
            |key| optional_line(self.git().args(["config", key])).ok().flatten().filter(|name| !name.is_empty());
        let name = configured("user.name").or_else(|| configured("user.email"));
        name.or_else(|| std::env::var("USER").ok()).unwrap_or_else(|| "unknown".into())
    }

    /// `None` if `rev` names no commit, as `HEAD` does in a new repository.
    pub fn commit(&self, rev: &str) -> Result<Option<String>, Failure> {
        let verify =
            |rev: &str| optional_line(self.git().args(["rev-parse", "--verify", "--quiet", "--end-of-options", rev]));
        if rev.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return verify(&format!("{rev}^{{commit}}"));
        }
        // This takes two calls, because `^{commit}` would become part of the search text in `:/subject`.
        let Some(id) = verify(rev)?.filter(|id| !id.starts_with('^')) else { return Ok(None) };
        verify(&format!("{id}^{{commit}}"))
    }

    pub(super) fn git(&self) -> Command {
        git(&self.root)
    }
}
