//! Code that an answer asks for, and what it is then shown.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The most that one conversation may ask for, over all its batches.
pub const MAX_LOOK_UPS: usize = 12;
/// The longest text or path in a look-up.
pub(super) const LOOK_UP_CHARS: usize = 500;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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

/// What an answer of any schema has under `look_ups`. An entry that can't be read is `None`: it is still a request,
/// so the answer is not taken for a conclusion.
pub fn read_look_ups(answer: &Value) -> Vec<Option<LookUp>> {
    match &answer["look_ups"] {
        Value::Null => Vec::new(),
        Value::Array(listed) => listed.iter().map(look_up).collect(),
        alone => vec![look_up(alone)],
    }
}

fn look_up(entry: &Value) -> Option<LookUp> {
    let text = |key: &str| entry[key].as_str().filter(|text| !text.trim().is_empty()).map(str::to_owned);
    let line = |key: &str| entry[key].as_u64().and_then(|line| line.try_into().ok()).filter(|line| *line > 0);
    let (text, path) = (text("text"), text("path"));
    if text.iter().chain(&path).any(|given| given.chars().count() > LOOK_UP_CHARS) {
        return None;
    }
    match entry["kind"].as_str()?.trim().to_ascii_lowercase().as_str() {
        "search" => Some(LookUp::Search { text: text?, path }),
        "read" => Some(LookUp::Read { path: path?, from_line: line("from_line"), to_line: line("to_line") }),
        "list" => Some(LookUp::List { path: path.unwrap_or_default() }),
        _ => None,
    }
}

/// One line, with its text and path quoted.
impl std::fmt::Display for LookUp {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            LookUp::Search { text, path: None } => write!(f, "search {text:?}"),
            LookUp::Search { text, path: Some(path) } => write!(f, "search {text:?} in {path:?}"),
            LookUp::Read { path, from_line: None, to_line: None } => write!(f, "read {path:?}"),
            LookUp::Read { path, from_line, to_line } => {
                let last = to_line.map_or_else(|| "the end".into(), |line| line.to_string());
                write!(f, "read {path:?} from line {} to {last}", from_line.unwrap_or(1))
            }
            LookUp::List { path } => write!(f, "list {path:?}"),
        }
    }
}
