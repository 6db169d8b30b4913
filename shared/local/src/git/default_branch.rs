//! Finds the branch that work is meant for, and in a fork the copy of it that is up to date.

use gavel_pipeline::Failure;

use super::Git;
use super::process::{line, optional_line};

const LOCAL: &str = "refs/heads/";
const UPSTREAM: &str = "upstream";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Branch {
    /// Without the remote's name.
    pub name: String,
    /// With it, such as `origin/main`.
    pub revision: String,
    pub commit: String,
    /// Why the work may be meant for another copy of this branch, which has fewer commits.
    pub doubt: Option<String>,
}

impl Git {
    /// The home remote's default branch, else its branch of a usual name, else a local branch of such a name.
    pub fn default_branch(&self) -> Result<Option<Branch>, Failure> {
        let settings = Settings::of(self)?;
        let home = settings.home_remote().map(remote_prefix);
        let upstream = remote_prefix(UPSTREAM);
        let mut places = Vec::from_iter(home.as_deref());
        places.extend([LOCAL, &upstream]);
        let names = settings.branch_names();
        let wanted = places.iter().flat_map(|place| names.iter().map(move |name| format!("{place}{name}")));
        let listing = self.list_refs(wanted.chain([upstream.clone()]))?;
        let find = |place: &str| names.iter().find_map(|name| branch(&listing, place, name));

        let Some(mut own) = home.as_deref().and_then(find).or_else(|| find(LOCAL)) else { return Ok(None) };
        if own.is_local() && !settings.remotes().is_empty() {
            own.doubt = Some(format!("no remote's copy of {} was found", own.name));
        }
        let Some(theirs) = branch(&listing, &upstream, &own.name) else { return Ok(Some(own)) };
        if theirs.commit == own.commit {
            return Ok(Some(if own.is_local() { theirs } else { own }));
        }
        if self.supersedes(&theirs, &own)? {
            return Ok(Some(theirs));
        }
        Ok(Some(Branch { doubt: Some(format!("it has commits that {} lacks", theirs.revision)), ..own }))
    }

    /// The name that a policy's `branches` would use for a revision.
    pub fn branch_name(&self, revision: &str) -> Result<String, Failure> {
        let name = revision.strip_prefix("refs/remotes/").unwrap_or(revision);
        let settings = Settings::of(self)?;
        let mut remotes = settings.remotes().into_iter().chain(["origin", UPSTREAM]);
        let on_remote = remotes.find_map(|remote| name.strip_prefix(remote)?.strip_prefix('/'));
        Ok(revision.strip_prefix(LOCAL).or(on_remote).unwrap_or(revision).to_owned())
    }

    /// True if `own` has merely fallen behind, or the current branch tracks `upstream`.
    fn supersedes(&self, upstream: &Branch, own: &Branch) -> Result<bool, Failure> {
        if optional_line(self.git().args(["merge-base", "--is-ancestor", &own.commit, &upstream.commit]))?.is_some() {
            return Ok(true);
        }
        let Some(current) = self.branch()? else { return Ok(false) };
        let tracked = line(self.git().args(["for-each-ref", "--format=%(upstream)", &format!("{LOCAL}{current}")]))?;
        Ok(tracked == format!("refs/remotes/{}", upstream.revision))
    }

    fn list_refs(&self, patterns: impl Iterator<Item = String>) -> Result<String, Failure> {
        line(self.git().args(["for-each-ref", "--format=%(refname) %(objectname) %(symref)"]).args(patterns))
    }
}

impl Branch {
    pub fn is_local(&self) -> bool {
        self.name == self.revision
    }
}

/// The part of git's configuration that names remotes and branches: a key and its value on each line.
struct Settings(String);

impl Settings {
    fn of(git: &Git) -> Result<Self, Failure> {
        let keys = r"^(remote\..*\.url|branch\..*\.remote|init\.defaultbranch)$";
        Ok(Self(optional_line(git.git().args(["config", "--get-regexp", keys]))?.unwrap_or_default()))
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.0.lines().rev().find_map(|row| row.strip_prefix(key)?.strip_prefix(' '))
    }

    fn remotes(&self) -> Vec<&str> {
        let mut remotes =
            Vec::from_iter(self.0.lines().filter_map(|row| Some(row.strip_prefix("remote.")?.split_once(".url ")?.0)));
        remotes.dedup();
        remotes
    }

    /// In the order in which they are tried.
    fn branch_names(&self) -> Vec<&str> {
        ["HEAD", "main", "master", "trunk"]
            .into_iter()
            .chain(self.get("init.defaultbranch"))
            .chain(["develop"])
            .collect()
    }

    /// The remote that is trusted with the policy. The current branch has no say in that: it may track the fork of a
    /// stranger whose work it holds.
    fn home_remote(&self) -> Option<&str> {
        let remotes = self.remotes();
        match remotes[..] {
            _ if remotes.is_empty() || remotes.contains(&"origin") => Some("origin"),
            [only] => Some(only),
            _ => {
                let tracked =
                    self.branch_names().into_iter().find_map(|name| self.get(&format!("branch.{name}.remote")));
                tracked.into_iter().chain([UPSTREAM]).find(|remote| remotes.contains(remote))
            }
        }
    }
}

fn remote_prefix(remote: &str) -> String {
    format!("refs/remotes/{remote}/")
}

/// The branch `name` among the refs that start with `place`.
fn branch(listing: &str, place: &str, name: &str) -> Option<Branch> {
    let wanted = format!("{place}{name}");
    let (commit, target) =
        listing.lines().find_map(|row| row.strip_prefix(&wanted)?.strip_prefix(' '))?.split_once(' ')?;
    let full = if target.is_empty() { &wanted } else { target };
    let after = |prefixes: &[&str]| prefixes.iter().find_map(|it| full.strip_prefix(it)).unwrap_or(full).to_owned();
    Some(Branch {
        name: after(&[place, LOCAL]),
        revision: after(&["refs/remotes/", LOCAL]),
        commit: commit.to_owned(),
        doubt: None,
    })
}
