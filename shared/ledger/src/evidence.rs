//! The evidence check: a finding's quote is in its file, and its citation names a real entry.

use std::collections::{BTreeSet, HashMap};

use gavel_change::{FileChange, Location, Locator, Side};
use gavel_verdict::{Evidence, Place, Reported};
use serde::{Deserialize, Serialize};

/// A finding whose evidence has been checked against what its reviewer was shown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckedFinding {
    pub reported: Reported,
    pub evidence: Evidence,
}

/// A quote is replaced by the file's own lines only if they are no longer than this.
const RESPELLED_BYTES: usize = 2_000;

/// Files by every name that they have.
pub struct Files<'a> {
    pub all: Vec<Locator<'a>>,
    by_name: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Files<'a> {
    pub fn new(files: impl IntoIterator<Item = &'a FileChange>) -> Self {
        let all: Vec<_> = files.into_iter().map(Locator::new).collect();
        let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
        for (index, indexed) in all.iter().enumerate() {
            indexed.file.names().for_each(|name| by_name.entry(name).or_default().push(index));
        }
        Self { all, by_name }
    }

    pub fn named<'s>(&'s self, path: &str) -> impl Iterator<Item = &'s Locator<'a>> + Clone + use<'s, 'a> {
        self.by_name.get(path).into_iter().flatten().map(|index| &self.all[*index])
    }

    pub fn has(&self, path: &str) -> bool {
        self.by_name.contains_key(path)
    }

    /// An occurrence on a changed line wins.
    pub fn locate(&self, reported: &Reported) -> Option<(&Locator<'a>, Location)> {
        let found =
            self.named(&reported.path).filter_map(|file| Some((file, file.locate(&reported.quote, reported.line)?)));
        found.min_by_key(|(_, location)| !location.on_changed_line)
    }

    /// The name of the file that a model means by `path`, which may have a diff's prefix or Windows' separators.
    pub fn name_for(&self, path: &str) -> Option<String> {
        let slashed = path.replace('\\', "/");
        let unprefixed = ["./", "a/", "b/", "/"].iter().filter_map(|prefix| slashed.strip_prefix(prefix));
        [path, &slashed].into_iter().chain(unprefixed).find(|name| self.has(name)).map(str::to_owned)
    }

    /// The file's own spelling of a quote that differs from it only in escapes.
    fn respelled(&self, reported: &Reported) -> Option<String> {
        let found = self.named(&reported.path).filter_map(|file| file.locate_unescaped(&reported.quote, reported.line));
        let lines = found.min_by_key(|location| !location.on_changed_line)?.lines.join("\n");
        (lines.len() <= RESPELLED_BYTES).then(|| lines.trim().to_owned())
    }

    fn has_breaking_edit(&self, reported: &Reported) -> bool {
        let Some(edit) = &reported.broken_by else { return false };
        self.named(&edit.path).filter_map(|file| file.locate(&edit.quote, None)).any(|found| found.on_changed_line)
    }

    /// Corrects the path, the line, the quote's escapes and the citation's letter case from what was found.
    pub fn check(&self, mut reported: Reported, citations: &BTreeSet<String>) -> CheckedFinding {
        reported.path = self.name_for(&reported.path).unwrap_or(reported.path);
        let mut found = self.locate(&reported);
        if found.is_none()
            && let Some(quote) = self.respelled(&reported)
        {
            // The suggested replacement would have the same wrong escapes as the quote, so drop it.
            (reported.quote, reported.replacement) = (quote, String::new());
            found = self.locate(&reported);
        }
        let evidence = match found {
            Some((file, location)) => {
                (reported.path, reported.line) = (file.file.path.clone(), Some(location.line));
                // Such a finding belongs to the edit that it names, not to whichever hunk has its line as context.
                let looked_up = !location.on_changed_line && self.has_breaking_edit(&reported);
                check_citation(&mut reported, citations)
                    .unwrap_or(Evidence::Holds(Place { looked_up, ..place(&location) }))
            }
            None if reported.quote.trim().is_empty() => Evidence::Fails("it quotes nothing".into()),
            None if !self.has(&reported.path) => Evidence::Fails("its file was not shown".into()),
            None => Evidence::Fails("its quote is not in that file".into()),
        };
        CheckedFinding { reported, evidence }
    }
}

/// The failure, if the citation names no real entry.
pub fn check_citation(reported: &mut Reported, citations: &BTreeSet<String>) -> Option<Evidence> {
    let given = &reported.principle;
    match citations.get(given).or_else(|| citations.iter().find(|real| real.eq_ignore_ascii_case(given))) {
        Some(real) => {
            reported.principle = real.clone();
            None
        }
        None => Some(Evidence::Fails("it cites no real principle".into())),
    }
}

pub fn place(location: &Location) -> Place {
    let &Location { on_changed_line, commentable, side, .. } = location;
    Place { on_changed_line, old_side: side == Side::Old, commentable, looked_up: false }
}
