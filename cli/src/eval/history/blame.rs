//! Which commits of a branch were later reverted or blamed, and by which.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::LazyLock;

use gavel_local::Commit;
use regex::Regex;

use super::mentions::{Name, mentions};

/// Reverting a revert lands the change again, and blames nothing.
static REVERT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?i-u)^(?:[\w()/,!-]+: )?(?:revert|reapply)\b"#).expect("a fixed pattern parses"));

/// How GitHub names a pull request in the subject of a merge and of a squash.
static PULL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?-u)^Merge pull request #(\d+)|\(#(\d+)\)\s*$"#).expect("a fixed pattern parses"));

pub struct History<'a> {
    /// The commits that landed on the branch itself, newest first.
    pub mainline: Vec<&'a Commit>,
    /// The most recently blamed first.
    pub blamed: Vec<Blamed<'a>>,
    /// The places in `mainline` of the commits that revert or blame, and of those that they name.
    pub involved: HashSet<usize>,
    /// For each commit, the place in `mainline` of the one that brought it in.
    landings: HashMap<&'a str, usize>,
}

pub struct Blamed<'a> {
    pub commit: &'a Commit,
    /// The commits that say it had a fault, oldest first. There is at least one.
    pub fixes: Vec<&'a Commit>,
}

impl<'a> History<'a> {
    /// `log` starts with the branch's tip. `remotes` tells this repository's pull requests from another's.
    pub fn of(log: &'a [Commit], remotes: &str) -> Self {
        let by_id: BTreeMap<&str, &Commit> = log.iter().map(|commit| (commit.id.as_str(), commit)).collect();
        let first_parent = |commit: &&Commit| by_id.get(commit.parents.first()?.as_str()).copied();
        let mainline: Vec<_> = std::iter::successors(log.first(), first_parent).collect();
        let mut landings = HashMap::new();
        for (place, commit) in mainline.iter().enumerate().rev() {
            let mut pending = vec![*commit];
            while let Some(commit) = pending.pop() {
                if !landings.contains_key(commit.id.as_str()) {
                    landings.insert(commit.id.as_str(), place);
                    pending.extend(commit.parents.iter().filter_map(|id| by_id.get(id.as_str())));
                }
            }
        }
        let pulls: HashMap<_, _> = log
            .iter()
            .filter_map(|commit| Some((PULL.captures(commit.subject())?.extract::<1>().1[0], commit)))
            .collect();
        let named = |name: &Name| match name {
            Name::Pull(number) => pulls.get(number.as_str()).copied(),
            Name::Id(id) => by_id.range(id.as_str()..).next().map(|(_, one)| *one).filter(|one| one.id.starts_with(id)),
        };
        let mut history = Self { mainline, blamed: Vec::new(), involved: HashSet::new(), landings };
        for fix in log.iter().rev() {
            for mention in mentions(&fix.message, remotes) {
                if let Some(commit) = named(&mention.name) {
                    history.note(commit, fix, mention.names_fault);
                }
            }
        }
        history.blamed.reverse();
        history
    }

    fn note(&mut self, commit: &'a Commit, fix: &'a Commit, names_fault: bool) {
        // A slip that was put right before its pull request merged never reached the branch.
        if self.landing(commit) <= self.landing(fix) || REVERT.is_match(commit.subject()) {
            return;
        }
        self.involved.extend([self.landing(commit), self.landing(fix)]);
        if names_fault {
            match self.blamed.iter_mut().find(|blamed| blamed.commit.id == commit.id) {
                Some(blamed) => blamed.fixes.push(fix),
                None => self.blamed.push(Blamed { commit, fixes: vec![fix] }),
            }
        }
    }

    /// The place in `mainline` at which the commit reached the branch.
    pub fn landing(&self, commit: &Commit) -> usize {
        self.landings.get(commit.id.as_str()).copied().unwrap_or(self.mainline.len())
    }
}
