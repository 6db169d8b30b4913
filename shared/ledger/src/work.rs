//! Where the change under review stands in its repository's history.

use std::collections::{BTreeMap, BTreeSet};

use gavel_ids::{CommitSha, Digest};
use serde::{Deserialize, Serialize};

use crate::VersionId;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Work {
    pub version: VersionId,
    /// It is one commit, what is staged or some paths, and says nothing of the rest.
    pub is_partial: bool,
    /// In a review of some paths that leaves other edits out, the files that it has.
    pub only: Option<BTreeSet<String>>,
    /// Its pull request and its branch, as far as it has them.
    pub branches: BTreeSet<String>,
    /// `None` for a diff.
    pub head: Option<CommitSha>,
    /// The files that are under review otherwise than `head` has them.
    pub uncommitted: BTreeSet<String>,
    /// The commits that the change contains.
    pub commits: BTreeSet<CommitSha>,
    /// On one machine no merge is seen, so work counts as merged once the base has its commit or its hunks.
    pub merged_commits: BTreeSet<CommitSha>,
    pub merged_hunks: BTreeSet<(String, Digest)>,
    /// For some earlier merge bases, the files that differ from this one's.
    pub base_edits: BTreeMap<CommitSha, BTreeMap<String, BaseEdit>>,
}

/// The ids of a file's content at an earlier merge base and at the present one, where it exists.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct BaseEdit {
    pub then: Option<String>,
    pub now: Option<String>,
}
