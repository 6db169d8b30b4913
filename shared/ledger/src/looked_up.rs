//! A finding on a line that a look-up showed, such as a broken caller. Its line is in no hunk, so the change alone
//! can't say where it went, and any edit may be its cause or its fix.

use gavel_change::{Change, identifiers, is_common, squash};
use gavel_ids::{Digest, digest};
use gavel_records::{Anchor, Batch};
use gavel_verdict::{LookUp, LookUpResult, Reported};

use crate::tracker::can_affect;

/// Room for a match of each search, with the lines around it.
const SEARCH_BYTES: usize = 16_000;
const TEXT_BYTES: usize = 500;
/// What opens and closes the parts of a served line that are not in its file: masked, cut or escaped.
const MARKS: [(&str, char); 3] = [("[masked", ']'), ("[…", ']'), ("⟦", '⟧')];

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

/// Two searches for the finding's line: in the files of its type, and everywhere. See [`shows_gone`].
pub fn search_for(reported: &Reported) -> Option<Batch> {
    let unmarked = |text: String, (open, close)| {
        let mut parts = text.split(open);
        let first = parts.next().into_iter();
        Vec::from_iter(first.chain(parts.map(|part| part.split_once(close).map_or("", |(_, rest)| rest)))).join("\n")
    };
    let intact = MARKS.into_iter().fold(reported.quote.clone(), unmarked);
    let text = intact.lines().map(str::trim).max_by_key(|text| text.len()).filter(|text| !text.is_empty())?;
    let search = |path| LookUp::Search { text: text[..text.floor_char_boundary(TEXT_BYTES)].to_owned(), path };
    let look_ups = vec![search(Some(same_type(&reported.path))), search(None)];
    Some(Batch { look_ups, bytes: SEARCH_BYTES, covers_exempt: true })
}

/// A glob for the files with this one's extension, or else the path itself.
fn same_type(path: &str) -> String {
    let extension = path.rsplit_once('.').map(|(_, last)| last).filter(|last| last.chars().all(char::is_alphanumeric));
    extension.map_or_else(|| path.to_owned(), |extension| format!("*.{extension}"))
}

/// Whether the results of [`search_for`] show that the line has left the repository. Many repositories have some file
/// that can't be searched, so only one of the finding's own type leaves that in doubt.
pub fn shows_gone(reported: &Reported, results: &[LookUpResult]) -> bool {
    let [of_its_type, _anywhere] = results else { return false };
    let mut copies = results.iter().flat_map(|result| &result.excerpts);
    !of_its_type.has_gap && !copies.any(|there| can_affect(&there.path, &reported.path))
}
