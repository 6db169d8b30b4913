//! Lists a directory, or the files that match a glob.

use crate::excerpt::{Found, NOTE_BYTES, Shown, fitting};
use crate::view::View;

const MAX_NAMES: usize = 200;

struct Names(Vec<String>);

pub(crate) fn list(view: &View, asked: &str) -> Box<dyn Found> {
    match names(view, asked) {
        Ok(names) => Box::new(Names(names)),
        Err(note) => Box::new(note),
    }
}

/// Each is a whole path, so that it can be asked for as it stands.
fn names(view: &View, asked: &str) -> Result<Vec<String>, String> {
    let directory = view.path(asked)?;
    let start = if directory.is_empty() { 0 } else { directory.len() + 1 };
    let child = |path: &str| path[start..].find('/').map_or(path.len(), |slash| start + slash + 1);
    let mut names: Vec<_> = view.below(&directory).map(|(path, _)| &path[..child(path)]).collect();
    names.dedup();
    // Directories come first, since leaving one out hides the most.
    names.sort_by_key(|name| !name.ends_with('/'));
    if names.is_empty() {
        names.extend(view.matching(asked)?.into_iter().map(|(path, _)| path));
    }
    Ok(names.into_iter().map(str::to_owned).collect())
}

impl Found for Names {
    fn within(&self, bytes: usize) -> Shown {
        let (shown, all) = (fitting(&self.0, bytes.saturating_sub(NOTE_BYTES)).min(MAX_NAMES), self.0.len());
        let note = (shown < all).then(|| format!("Shows {shown} of {all} names. A glob narrows the list."));
        Shown { names: self.0[..shown].to_vec(), notes: Vec::from_iter(note), ..Shown::default() }
    }
}
