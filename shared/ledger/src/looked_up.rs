//! A finding on a line that a look-up showed, such as a broken caller. Its line is in no hunk, so the change alone
//! can't say where it went, and any edit may be its cause or its fix.

use gavel_change::{Change, identifiers, is_common, squash};
use gavel_ids::{Digest, digest};
use gavel_records::{Anchor, Batch};
use gavel_verdict::{LookUp, Reported};

/// Room for one match with the lines around it.
const SEARCH_BYTES: usize = 8_000;
const TEXT_BYTES: usize = 500;

pub(crate) fn anchor(reported: &Reported) -> Anchor {
    Anchor {
        lines: reported.quote.lines().map(str::to_owned).collect(),
        removed: false,
        hunk: None,
        landmarks: Vec::new(),
    }
}

/// A digest of the edits in the hunks that share a name with the quote. `None` if there are none.
pub(crate) fn related_edits(reported: &Reported, change: &Change) -> Option<Digest> {
    let names = reported.quote.lines().flat_map(|line| identifiers(&reported.path, line));
    let names: Vec<&str> = names.filter(|name| !is_common(name)).collect();
    let is_related = |text: &String| names.iter().any(|name| text.contains(name));
    let hunks = change.files.iter().flat_map(|file| file.hunks());
    let related = hunks.filter(|hunk| hunk.lines.iter().map(|line| &line.text).chain([&hunk.heading]).any(is_related));
    let edits: Vec<_> = related.flat_map(|hunk| &hunk.lines).filter(|line| line.is_changed()).collect();
    (!edits.is_empty()).then(|| digest(&(squash(&reported.quote), edits)))
}

/// The search that finds nothing once the finding's line has left its file.
pub fn search_for(reported: &Reported) -> Option<Batch> {
    // A served line may have been masked or cut, and only the rest of it is in the file.
    let intact = reported.quote.split("[masked]").flat_map(|part| part.split(['\n', '…'])).map(str::trim);
    let text = intact.max_by_key(|text| text.len()).filter(|text| !text.is_empty())?;
    let search = LookUp::Search {
        text: text[..text.floor_char_boundary(TEXT_BYTES)].to_owned(),
        path: Some(reported.path.clone()),
    };
    Some(Batch { look_ups: vec![search], bytes: SEARCH_BYTES })
}
