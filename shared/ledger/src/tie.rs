//! What a finding is filed under, so that a run reads only the findings that may bear on its change.

use std::collections::BTreeSet;

use gavel_ids::{CommitSha, Digest};
use serde::{Deserialize, Serialize};

use crate::text::short_digest;
use crate::{Sighting, View, Work};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tie {
    Branch(String),
    Commit(CommitSha),
    Hunk(Digest),
    /// A file, and the digest of a changed line in it.
    Line(String, Digest),
    /// The digest of a version's edits. It indexes a sighting that has no hunks.
    Version(Digest),
}

impl Tie {
    /// The prefix under which the index stores this tie. The lines of a file share one, so that one query finds them
    /// all.
    pub fn name(&self) -> String {
        match self {
            Tie::Branch(branch) => format!("branch#{}#", short_digest(branch)),
            Tie::Commit(commit) => format!("commit#{commit}#"),
            Tie::Hunk(hunk) => format!("hunk#{hunk}#"),
            Tie::Line(path, _) => format!("file#{}#", short_digest(path)),
            Tie::Version(edits) => format!("version#{edits}#"),
        }
    }

    /// The names of all the ties that a change may have.
    pub fn names_for(view: &View, work: &Work) -> BTreeSet<String> {
        let names = view.files.all.iter().flat_map(|indexed| indexed.file.names());
        let ties = (names.map(|name| Tie::Line(name.into(), Digest::default())))
            .chain(view.hunks.iter().map(|span| Tie::Hunk(span.print.digest.clone())))
            .chain(work.branches.iter().cloned().map(Tie::Branch))
            .chain(work.commits.iter().cloned().map(Tie::Commit))
            .chain([Tie::Version(work.version.edits.clone())]);
        ties.map(|tie| tie.name()).collect()
    }

    /// Whether a tie that was found by its name really matches the change. Only a line can fail to, since its name
    /// gives just the file.
    pub fn is_in(&self, view: &View) -> bool {
        if let Tie::Line(path, line) = self { !view.changed_copies(path, line).is_empty() } else { true }
    }
}

impl Sighting {
    pub fn ties(&self) -> BTreeSet<Tie> {
        let anchor = self.site.anchor.as_ref();
        let line = anchor.and_then(|anchor| Some(Tie::Line(anchor.path.clone(), anchor.changed_line.clone()?)));
        let version = self.site.hunks.is_empty().then(|| Tie::Version(self.version.edits.clone()));
        (self.site.hunks.iter().map(|hunk| Tie::Hunk(hunk.digest.clone())))
            .chain(self.branches.iter().cloned().map(Tie::Branch))
            .chain(self.commits.iter().cloned().map(Tie::Commit))
            .chain(line)
            .chain(version)
            .collect()
    }
}
