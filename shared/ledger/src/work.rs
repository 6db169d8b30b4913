//! Where the change under review stands in its repository's history.

use std::collections::{BTreeMap, BTreeSet};

use gavel_change::FileChange;
use gavel_ids::{CommitSha, Digest, digest};
use serde::{Deserialize, Serialize};

use crate::{Version, VersionId};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Work {
    pub version: VersionId,
    /// The version includes the stated texts, as it does for the `intent` reviewer's findings.
    #[serde(default)]
    pub has_texts: bool,
    /// The review covers only one commit, the staged edits or some paths.
    pub is_partial: bool,
    /// The files under review, if a review of some paths leaves other edited files out.
    pub only: Option<BTreeSet<String>>,
    /// The names of the work's pull request and branch, where it has them.
    pub branches: BTreeSet<String>,
    /// `None` for a diff.
    pub head: Option<CommitSha>,
    /// The files whose reviewed content differs from their content in `head`.
    pub uncommitted: BTreeSet<String>,
    /// The commits that the change contains.
    pub commits: BTreeSet<CommitSha>,
    /// On one machine no merge is seen, so work counts as merged once the base has its commit or its hunks.
    pub merged_commits: BTreeSet<CommitSha>,
    pub merged_hunks: BTreeSet<(String, Digest)>,
    /// For some earlier merge bases, the files that differ between that base and the present one.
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
