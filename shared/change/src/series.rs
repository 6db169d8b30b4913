//! Numbers the edits of a file that a series of patches touches more than once.

use std::collections::HashMap;

use crate::{Change, Piece};

/// Which of its file's edits an entry of a change is, counted from 1.
#[derive(Clone, Copy)]
pub struct EditNumber {
    nth: u32,
    of: u32,
}

impl Change {
    /// One for each entry of `files`.
    pub fn edit_numbers(&self) -> Vec<EditNumber> {
        let mut counts: HashMap<&str, u32> = HashMap::new();
        let nths: Vec<u32> =
            self.files.iter().map(|file| *counts.entry(&file.path).and_modify(|nth| *nth += 1).or_insert(1)).collect();
        self.files.iter().zip(nths).map(|(file, nth)| EditNumber { nth, of: counts[file.path.as_str()] }).collect()
    }
}

impl Piece {
    /// Says where the piece comes in its series, if it is in one.
    #[must_use]
    pub fn numbered(self, EditNumber { nth, of }: EditNumber) -> Self {
        if of == 1 {
            return self;
        }
        let label =
            format!("Edit {nth} of {of} to this file. Each applies on top of the one before; judge the result.");
        let (digest, size) = (gavel_ids::digest(&(&self.digest, &label)), self.size + label.len() + 1);
        Self { edit: nth, digest, size, text: self.text.replacen('\n', &format!("\n{label}\n"), 1), ..self }
    }
}
