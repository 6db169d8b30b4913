//! Digests say whether two changes are the same edit. They leave out line numbers, headings and surroundings, so a
//! clean rebase keeps them.

use gavel_ids::Digest;
use sha2::{Digest as _, Sha256};

use crate::{Change, Content, FileChange, LineKind};

/// Each field is prefixed with its length, so one field can never hash like two.
#[derive(Default)]
struct Digester(Sha256);

impl Digester {
    /// Starts with the file's names, status and modes.
    fn of(file: &FileChange) -> Self {
        let mut digester = Self::default();
        digester.field(&file.path);
        digester.field(file.old_path.as_deref().unwrap_or_default());
        digester.field(file.status.as_ref());
        for mode in [file.old_mode, file.new_mode] {
            digester.field(mode.unwrap_or_default().to_be_bytes());
        }
        digester
    }

    fn field(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.update((bytes.as_ref().len() as u64).to_be_bytes());
        self.0.update(bytes);
    }

    fn hunk(&mut self) {
        self.field("@@");
    }

    fn line(&mut self, kind: LineKind, text: &str) {
        self.field(kind.as_ref());
        self.field(text);
    }

    fn finish(self) -> Digest {
        hex::encode(self.0.finalize()).into()
    }
}

impl FileChange {
    /// Covers the original hunks of text, and the blob id of anything else.
    pub fn digest(&self) -> Digest {
        let mut digester = Digester::of(self);
        if let Content::Text(hunks) = &self.content {
            for hunk in hunks {
                digester.hunk();
                hunk.lines.iter().for_each(|line| digester.line(line.kind, &line.text));
            }
        } else {
            digester.field("blob");
            digester.field(self.blob.as_deref().unwrap_or_default());
        }
        digester.finish()
    }
}

impl Change {
    /// The order of the files makes no difference.
    pub fn digest(&self) -> Digest {
        let mut files: Vec<_> = self.files.iter().map(FileChange::digest).collect();
        files.sort_unstable();
        let mut digester = Digester::default();
        files.iter().for_each(|file| digester.field(file.as_bytes()));
        self.unshown.iter().for_each(|line| digester.field(line));
        self.unknown_text.iter().for_each(|line| digester.field(format!("line {line}")));
        self.over_limit.iter().for_each(|limit| digester.field(limit.to_string()));
        digester.finish()
    }
}
