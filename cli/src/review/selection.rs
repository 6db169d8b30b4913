//! Which work of a repository is reviewed: the working tree, the index, a branch or one commit, whole or by path.
//!
//! Each selection has a ledger of its own, for its ids and rounds. The findings themselves belong to the repository.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, bail};
use clap::Args;
use gavel_local::{Branch, Git};
use gavel_records::{ONLY, Subject};

use super::selected::{End, Selected};
use crate::checkout::Checkout;
use crate::error::hinted;

const DETACHED: &str = "HEAD";
const STAGED: &str = "what is staged";
const AS_STAGED: &str = " as staged";
const SHORT_ID: usize = 12;
/// How the names of the ledgers begin that belong to no branch.
const UNATTACHED: [&str; 3] = ["diff ", "head ", "one commit "];

#[derive(Args, Clone)]
pub struct Selection {
    /// Review only these files or directories. The review is then partial
    #[arg(value_name = "PATH", conflicts_with_all = ["diff", "pr"])]
    paths: Vec<PathBuf>,
    /// Start from the merge base with REF [default: the default branch, or HEAD with --staged]
    #[arg(long, value_name = "REF", conflicts_with_all = ["commit", "diff", "pr"])]
    base: Option<String>,
    /// Review what is staged for the next commit
    #[arg(long, group = "change")]
    staged: bool,
    /// Review the commits up to REF, in place of the working tree
    #[arg(long, value_name = "REF", group = "change")]
    head: Option<String>,
    /// Review one commit against its first parent
    #[arg(long, value_name = "REF", group = "change")]
    commit: Option<String>,
}

impl Selection {
    /// The repository here. If it has no default branch, the base that was named stands for one.
    pub fn checkout(&self) -> anyhow::Result<Checkout> {
        let mut checkout = Checkout::here()?;
        checkout.require_own_directory()?;
        if let (Some(git), None, Some(base)) = (&checkout.git, &checkout.default_branch, &self.base) {
            let (name, revision) = (git.branch_name(base)?, base.clone());
            checkout.default_branch = Some(Branch { name, revision, commit: git.resolve(base)?, doubt: None });
        }
        Ok(checkout)
    }

    pub fn select(&self, git: &Git, checkout: &Checkout) -> anyhow::Result<Selected> {
        let mut paths = self.paths.iter().map(|path| from_top(git, path)).collect::<anyhow::Result<Vec<_>>>()?;
        paths.sort();
        paths.dedup();
        let base_branch =
            self.base.as_deref().map_or_else(|| Ok(checkout.base_branch()), |base| git.branch_name(base))?;
        let end = match self {
            Self { staged: true, .. } => End::Index,
            Self { head: None, commit: None, .. } => End::WorkingTree,
            _ => End::Commit,
        };
        // Against `HEAD`, a merge is mostly other people's work, so the branch is reviewed as the merge will leave it.
        let merging = if end == End::Commit { None } else { git.merging()? };
        let is_merge_with_base = merging.is_some() && checkout.default_branch.is_some();
        let (base, base_name, head, ledger, part, branch);
        if let Some(commit) = &self.commit {
            head = git.resolve(commit)?;
            (base, base_name) = (git.before(&head)?, "its parent".into());
            (ledger, part, branch) = ("one commit".into(), Some(short(&head)), None);
        } else if self.staged && self.base.is_none() && !is_merge_with_base {
            head = git.commit("HEAD")?.map_or_else(|| git.empty_tree(), Ok)?;
            (base, base_name) = (head.clone(), "HEAD".into());
            let name = git.branch()?;
            ledger = format!("{} at {}", name.as_deref().unwrap_or(DETACHED), short(&head));
            (part, branch) = (Some(STAGED), name.map(|name| stretch_of(name, checkout, &base)));
        } else {
            let revision = self.head.as_deref().unwrap_or("HEAD");
            (head, base, base_name) = match git.commit(revision)? {
                None if self.head.is_none() => (git.empty_tree()?, git.empty_tree()?, "the empty tree".into()),
                found => {
                    let head = found.map_or_else(|| git.resolve(revision), Ok)?;
                    let (tip, name) = self.tip(git, checkout)?;
                    (head.clone(), git.merge_base(&tip, &head, merging.as_deref())?, name)
                }
            };
            branch = self.branch(git)?.map(|name| stretch_of(name, checkout, &base));
            (ledger, part) = (self.branch_ledger(branch.as_deref(), &base), None);
        }
        let ledger = match (part, paths.join(", ")) {
            (None, named) if named.is_empty() => ledger,
            (None, named) => format!("{ledger}{ONLY}{named}"),
            (Some(part), named) if named.is_empty() => format!("{ledger}{ONLY}{part}"),
            (Some(part), named) => format!("{ledger}{ONLY}{named} in {part}"),
        };
        Ok(Selected { base, base_name, base_branch, head, end, paths, ledger, branch })
    }

    /// Refuses an empty change if its base was Gavel's own choice, and may be the wrong one.
    pub fn check_empty(&self, checkout: &Checkout) -> anyhow::Result<()> {
        let is_base_named = self.base.is_some() || self.commit.is_some() || self.staged;
        if is_base_named { Ok(()) } else { checkout.require_certain_base(self.head.as_deref()) }
    }

    /// The commit and the name of the branch that the work is meant for.
    fn tip(&self, git: &Git, checkout: &Checkout) -> anyhow::Result<(String, String)> {
        match (&self.base, &checkout.default_branch) {
            (Some(base), _) => Ok((git.resolve(base)?, base.clone())),
            (None, Some(default)) => Ok((default.commit.clone(), default.revision.clone())),
            (None, None) => Err(hinted(
                "no default branch was found",
                "name a base with --base REF, or run `git remote set-head origin --auto`",
            )),
        }
    }

    fn branch(&self, git: &Git) -> anyhow::Result<Option<String>> {
        Ok(match self.head.as_deref() {
            None | Some("HEAD") => git.branch()?,
            Some(named) => Some(named.trim_start_matches("refs/heads/").to_owned()),
        })
    }

    fn branch_ledger(&self, branch: Option<&str>, base: &str) -> String {
        let name = branch.map_or_else(|| format!("{DETACHED} at {}", short(base)), str::to_owned);
        match self {
            Self { staged: true, .. } => format!("{name}{AS_STAGED}"),
            Self { head: Some(_), .. } => format!("head {name}"),
            _ => name,
        }
    }
}

/// Work on the default branch never ends with a merge, so each new base starts it afresh.
fn stretch_of(branch: String, checkout: &Checkout, base: &str) -> String {
    if branch == checkout.base_branch() { format!("{branch} at {}", short(base)) } else { branch }
}

pub fn short(id: &str) -> &str {
    &id[..id.floor_char_boundary(SHORT_ID)]
}

/// Whether someone on `branch` could mean this ledger: it is that branch's, or no branch's.
pub fn is_ledger_of(subject: &Subject, branch: Option<&str>) -> bool {
    let Subject::Local(name) = subject else { return false };
    UNATTACHED.iter().any(|start| name.starts_with(start)) || name.split(' ').next() == Some(branch.unwrap_or(DETACHED))
}

/// Where the files of this ledger's reviews are. A diff and a pull request are as fixed as a commit.
pub fn end_of(subject: &Subject) -> End {
    match subject {
        Subject::Local(name) if UNATTACHED.iter().any(|start| name.starts_with(start)) => End::Commit,
        Subject::Local(name) if name.ends_with(STAGED) || name.contains(AS_STAGED) => End::Index,
        Subject::Local(_) => End::WorkingTree,
        Subject::Pull(_) | Subject::Group(_) => End::Commit,
    }
}

/// `.` is the top itself.
fn from_top(git: &Git, path: &Path) -> anyhow::Result<String> {
    let mut absolute = PathBuf::new();
    for step in std::path::absolute(path)?.components() {
        if step == Component::ParentDir { _ = absolute.pop() } else { absolute.push(step) }
    }
    // Git knows the top by its real name, and the path may lead there through a link.
    let top = git.root().canonicalize()?;
    let is_top = |above: &&Path| above.canonicalize().is_ok_and(|real| real == top);
    let Some(above) = absolute.ancestors().filter(is_top).last() else {
        bail!("{} is outside the repository", path.display())
    };
    let steps: Option<Vec<_>> = absolute.strip_prefix(above)?.iter().map(|step| step.to_str()).collect();
    let steps = steps.with_context(|| format!("{} is not UTF-8; name its directory", path.display()))?;
    Ok(if steps.is_empty() { ".".into() } else { steps.join("/") })
}
