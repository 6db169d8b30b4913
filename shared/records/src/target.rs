//! What is under review. Each target has one ledger and one current run.

use std::fmt;

use gavel_ids::{CommitSha, digest};
use gavel_pipeline::{Key, Repository};
use serde::{Deserialize, Serialize};

/// The id that diffs from outside any repository share. Only the very same hunk has the same findings in two of them.
pub const NO_REPOSITORY: u64 = u64::MAX;
/// In the name of a local ledger, what follows this says which part of the work it covers. No branch has a colon.
pub const ONLY: &str = " only: ";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    pub repository: Repository,
    pub subject: Subject,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Pull(u64),
    /// A merge queue's commit.
    Group(CommitSha),
    /// A branch or a diff, in the CLI.
    Local(String),
}

/// The part of a key that keeps installations and repositories apart. It survives a rename.
pub fn scope(repository: &Repository) -> String {
    format!("{}#{}", repository.installation, repository.id)
}

impl Target {
    pub fn pull(repository: &Repository, number: u64) -> Self {
        Self { repository: repository.clone(), subject: Subject::Pull(number) }
    }

    pub fn number(&self) -> Option<u64> {
        match self.subject {
            Subject::Pull(number) => Some(number),
            _ => None,
        }
    }

    /// Such as `#7`.
    pub fn pull_name(&self) -> Option<String> {
        self.number().map(|number| format!("#{number}"))
    }

    /// What a partial review covers, in words.
    pub fn part(&self) -> Option<&str> {
        let Subject::Local(name) = &self.subject else { return None };
        name.split_once(ONLY).map(|(_, part)| part)
    }

    pub fn key(&self, sort: impl Into<String>) -> Key {
        let scope = scope(&self.repository);
        let partition = match &self.subject {
            Subject::Pull(number) => format!("pull#{scope}#{number}"),
            Subject::Group(sha) => format!("group#{scope}#{sha}"),
            Subject::Local(name) => format!("local#{scope}#{}", digest(name)),
        };
        Key::new(partition, sort)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.repository.name;
        f.pad(&match &self.subject {
            Subject::Pull(number) => format!("{name}#{number}"),
            Subject::Group(_) => format!("{name} merge queue"),
            Subject::Local(what) => format!("{name} {what}"),
        })
    }
}
