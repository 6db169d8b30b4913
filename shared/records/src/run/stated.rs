//! What a change is said to be for. Only the `intent` reviewer is given it.

use gavel_change::{Content, FileChange, FileStatus, Hunk, Line, LineKind};
use gavel_ids::{Digest, digest};
use gavel_pipeline::{Failure, PayloadRef, Retention, Table};
use gavel_verdict::{APPROVED, DESCRIPTION, ISSUE, TASK};
use serde::{Deserialize, Serialize};

/// The limit for each text, since the texts are sent with every shard.
pub const MOST_TEXT_BYTES: usize = 30_000;

/// A text that is not given is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stated {
    /// The description, with its title.
    pub description: String,
    pub issue: String,
    pub task: String,
    /// The spec's criteria and the plan, as a person last approved them.
    pub approved: String,
}

impl Stated {
    /// Each text as a new file, so that a finding can be tied to its lines and an edit of it makes another version.
    pub fn files(&self) -> Vec<FileChange> {
        let file = |(path, text): (&str, &String)| {
            let lines = text[..text.floor_char_boundary(MOST_TEXT_BYTES)].lines();
            let lines = lines.map(|line| Line { kind: LineKind::Added, text: line.into() }).collect();
            let hunk = Hunk { old_start: 0, new_start: 1, heading: String::new(), lines };
            FileChange::new(path, FileStatus::Added, Content::Text(vec![hunk]))
        };
        self.texts().into_iter().filter(|(_, text)| !text.trim().is_empty()).map(file).collect()
    }

    pub async fn store(&self, table: &Table) -> Result<(Digest, PayloadRef), Failure> {
        Ok((digest(self), table.save(self, Retention::Source).await?))
    }

    pub fn is_cut(&self) -> bool {
        self.texts().iter().any(|(_, text)| text.len() > MOST_TEXT_BYTES)
    }

    fn texts(&self) -> [(&'static str, &String); 4] {
        [(DESCRIPTION, &self.description), (ISSUE, &self.issue), (TASK, &self.task), (APPROVED, &self.approved)]
    }
}
