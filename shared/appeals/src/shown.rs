//! What the judge is shown of a change.

use std::collections::HashSet;

use gavel_change::Change;
use gavel_verdict::{Finding, Part, Reading};

const PIECE_BYTES: usize = 24_000;
const SHOWN_BYTES: usize = 40_000;
const LISTED_PATHS: usize = 100;

/// The finding's own piece of the change, and as many others as fit. Only files that reviewers read are shown.
pub(crate) fn shown(change: &Change, parts: &[Part], finding: &Finding) -> String {
    let routed = parts.iter().filter(|part| matches!(part.reading, Reading::Routed(_)));
    let read: HashSet<&String> = routed.filter_map(|part| part.names.first()).collect();
    let mut files: Vec<_> = change.files.iter().filter(|file| read.contains(&file.path)).collect();
    files.sort_by_key(|file| !file.names().any(|name| name == finding.reported.path));
    let (mut shown, mut left_out) = (String::new(), Vec::new());
    for file in files {
        let mut pieces = if shown.len() < SHOWN_BYTES { file.pieces(PIECE_BYTES) } else { Vec::new() };
        if shown.is_empty() && pieces.len() > 1 {
            let is_its = |excerpt: &gavel_change::FileChange| excerpt.locate(&finding.reported.quote, None).is_some();
            pieces.rotate_left(file.excerpts(PIECE_BYTES).iter().position(is_its).unwrap_or(0));
        }
        let mut is_whole = !pieces.is_empty();
        for piece in pieces {
            let fits = shown.is_empty() || shown.len() + piece.text.len() <= SHOWN_BYTES;
            shown.extend(fits.then(|| piece.text + "\n"));
            is_whole &= fits;
        }
        left_out.extend((!is_whole).then_some(file.path.as_str()));
    }
    left_out.truncate(LISTED_PATHS);
    if left_out.is_empty() {
        shown
    } else {
        format!("{shown}Also changed, not shown in full: {}\n", left_out.join(", "))
    }
}
