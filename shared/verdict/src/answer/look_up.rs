//! Code that an answer asks for, and what it is then shown.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum LookUp {
    /// Literal text, in the files that `path` names or matches as a glob.
    Search {
        text: String,
        path: Option<String>,
    },
    Read {
        path: String,
        from_line: Option<u32>,
        to_line: Option<u32>,
    },
    List {
        path: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LookUpResult {
    pub asked: LookUp,
    /// What a search or a read found.
    pub excerpts: Vec<Excerpt>,
    /// What a list found. A directory ends in `/`.
    pub names: Vec<String>,
    /// What was left out, or why nothing was served. Gavel's own words, for the model.
    pub note: Option<String>,
}

/// Consecutive lines of one file, as the reviewed commit has them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Excerpt {
    pub path: String,
    pub first_line: u32,
    pub lines: Vec<String>,
}
