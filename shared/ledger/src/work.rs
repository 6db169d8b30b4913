//! Where the change under review stands in its repository's history.

use std::collections::{BTreeMap, BTreeSet};

use gavel_change::FileChange;
use gavel_ids::{CommitSha, Digest, digest};
use serde::{Deserialize, Serialize};

use crate::{Version, VersionId};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Work {
    pub version: VersionId,
    /// The version is that of the `intent` reviewer's findings.
    #[serde(default)]
    pub has_texts: bool,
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

impl Work {
    #[must_use]
    pub fn with_texts(&self, texts: &[FileChange]) -> Self {
        let edits = digest(&(&self.version.edits, Version::of(texts)));
        let only =
            self.only.clone().map(|only| only.into_iter().chain(texts.iter().map(|it| it.path.clone())).collect());
        Self { version: VersionId { edits, base: self.version.base.clone() }, has_texts: true, only, ..self.clone() }
    }
}

/// The ids of a file's content at an earlier merge base and at the present one, where it exists.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct BaseEdit {
    pub then: Option<String>,
    pub now: Option<String>,
}
