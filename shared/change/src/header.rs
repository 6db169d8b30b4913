//! The words that introduce a file to a reviewer. Paths are quoted and escaped, so none can forge a line.

use crate::text::ESCAPE;
use crate::{FileChange, PLAIN_MODE, SYMLINK_MODE};

impl FileChange {
    pub fn header(&self) -> String {
        let mut lines = vec![format!("File: {:?}", self.path), format!("Status: {}", self.status.as_ref())];
        lines.extend(self.old_path.as_ref().map(|old| format!("Old path: {old:?}")));
        lines.extend(match (self.old_mode, self.new_mode) {
            (Some(old), Some(new)) if old != new => Some(format!("Mode: changed from {old:o} to {new:o}")),
            (None, Some(new)) if new != PLAIN_MODE => Some(format!("Mode: {new:o}")),
            _ => None,
        });
        if self.has_mode(SYMLINK_MODE) {
            lines.push("Symbolic link: a link's content is its target".into());
        }
        if self.hunks().iter().flat_map(|hunk| &hunk.lines).any(|line| line.text.contains(ESCAPE)) {
            lines.push("Not UTF-8: ⟦\\xNN⟧ stands for raw bytes of the file, in its own encoding".into());
        }
        if self.hunks().is_empty() {
            lines.push("No line is added or removed".into());
        }
        lines.join("\n") + "\n"
    }
}
