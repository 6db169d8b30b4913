//! Checks findings that quote what look-ups served. Those lines count as unchanged, so they get no inline comment.

use std::collections::{BTreeMap, BTreeSet};

use gavel_change::{Content, FileChange, FileStatus, Hunk, Line, LineKind};
use gavel_verdict::{Evidence, Excerpt, Place, Reported};

use crate::{CheckedFinding, Files};

/// The excerpts as files of unchanged lines, in which quotes can be located. Those that meet or overlap are joined.
pub fn served_files<'a>(excerpts: impl Iterator<Item = &'a Excerpt>) -> Vec<FileChange> {
    let mut files: BTreeMap<&str, BTreeMap<u32, &String>> = BTreeMap::new();
    for excerpt in excerpts {
        files.entry(&excerpt.path).or_default().extend((excerpt.first_line..).zip(&excerpt.lines));
    }
    let hunk = |run: &[(u32, &String)]| Hunk {
        old_start: run[0].0,
        new_start: run[0].0,
        heading: String::new(),
        lines: run.iter().map(|(_, text)| Line { kind: LineKind::Context, text: (*text).clone() }).collect(),
    };
    let file = |(path, lines): (&str, BTreeMap<u32, &String>)| {
        let hunks = Vec::from_iter(lines).chunk_by(|a, b| a.0 + 1 == b.0).map(hunk).collect();
        FileChange::new(path, FileStatus::Modified, Content::Text(hunks))
    };
    files.into_iter().filter(|(_, lines)| !lines.is_empty()).map(file).collect()
}

/// Checks a finding against the `served` files, if its quote is not in the change that was shown.
pub fn check_served(checked: CheckedFinding, served: &Files, citations: &BTreeSet<String>) -> CheckedFinding {
    if matches!(checked.evidence, Evidence::Holds(_)) {
        return checked;
    }
    let again = served.check(checked.reported.clone(), citations);
    match again.evidence {
        Evidence::Holds(place) => CheckedFinding {
            evidence: Evidence::Holds(Place { commentable: false, looked_up: true, ..place }),
            reported: Reported { replacement: String::new(), ..again.reported },
        },
        _ if served.has(&again.reported.path) && !again.reported.quote.trim().is_empty() => again,
        _ => checked,
    }
}
