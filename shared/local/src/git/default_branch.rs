//! Finds the branch that work is meant for, and in a fork the copy of it that is up to date.

use gavel_pipeline::Failure;

use super::Git;
use super::process::{line, optional_line};

const DEFAULT_BRANCHES: [&str; 7] = [
    "refs/remotes/origin/HEAD",
    "refs/remotes/origin/main",
    "refs/remotes/origin/master",
    "refs/heads/main",
    "refs/heads/master",
    "refs/remotes/origin/trunk",
    "refs/heads/trunk",
];
const DEVELOP: &str = "refs/heads/develop";
/// No other remote is trusted with the policy: a branch may track the fork of a stranger whose work it holds.
const UPSTREAM: &str = "refs/remotes/upstream/";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Branch {
    /// Without the remote's name.
    pub name: String,
    /// With it, such as `origin/main`.
    pub revision: String,
    pub commit: String,
}

impl Git {
    /// Tries the remote's default branch, then the usual names, then the `init.defaultBranch` setting, then `develop`.
    pub fn default_branch(&self) -> Result<Option<Branch>, Failure> {
        let listing = self.list_refs(&[&DEFAULT_BRANCHES[..], &[DEVELOP, UPSTREAM]].concat())?;
        let mut found = DEFAULT_BRANCHES.iter().find_map(|wanted| branch(&listing, wanted));
        if found.is_none()
            && let Some(name) = optional_line(self.git().args(["config", "init.defaultBranch"]))?
        {
            let wanted = format!("refs/heads/{name}");
            found = branch(&self.list_refs(&[&wanted])?, &wanted);
        }
        let Some(own) = found.or_else(|| branch(&listing, DEVELOP)) else { return Ok(None) };
        Ok(Some(match branch(&listing, &format!("{UPSTREAM}{}", own.name)) {
            Some(upstream) if upstream.commit != own.commit && self.supersedes(&upstream, &own)? => upstream,
            _ => own,
        }))
    }

    /// True if `own` has merely fallen behind, or the current branch tracks `upstream`.
    fn supersedes(&self, upstream: &Branch, own: &Branch) -> Result<bool, Failure> {
        if optional_line(self.git().args(["merge-base", "--is-ancestor", &own.commit, &upstream.commit]))?.is_some() {
            return Ok(true);
        }
        let Some(current) = self.branch()? else { return Ok(false) };
        let tracked =
            line(self.git().args(["for-each-ref", "--format=%(upstream)", &format!("refs/heads/{current}")]))?;
        Ok(tracked == format!("{UPSTREAM}{}", upstream.name))
    }

    fn list_refs(&self, patterns: &[&str]) -> Result<String, Failure> {
        line(self.git().args(["for-each-ref", "--format=%(refname) %(objectname) %(symref)"]).args(patterns))
    }
}

fn branch(listing: &str, wanted: &str) -> Option<Branch> {
    let (commit, target) =
        listing.lines().find_map(|row| row.strip_prefix(wanted)?.strip_prefix(' '))?.split_once(' ')?;
    let full = if target.is_empty() { wanted } else { target };
    let after = |prefixes: &[&str]| prefixes.iter().find_map(|it| full.strip_prefix(it)).unwrap_or(full).to_owned();
    Some(Branch {
        name: after(&["refs/remotes/origin/", UPSTREAM, "refs/heads/"]),
        revision: after(&["refs/remotes/", "refs/heads/"]),
        commit: commit.to_owned(),
    })
}
