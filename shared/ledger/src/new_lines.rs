//! The lines that a change has gained since a round, and which of them a finding's code may have become.

use std::collections::{BTreeSet, HashMap};

use gavel_change::{Change, FileChange, Line, LineKind, identifiers, squash};
use gavel_records::{Anchor, Trail};

use crate::anchor::trail_of;
use crate::comparison::Comparison;

/// Sørensen-Dice likeness from which a line counts as a rewording of another.
const ALIKE: f64 = 0.6;
/// However many findings there are, each is compared with at least this many lines.
const LEAST_CANDIDATES: usize = 32;
/// The comparisons that all findings share. Past its share, a finding gets the lines with its rarest names.
const COMPARISONS: usize = 100_000;

#[derive(Default)]
pub(crate) struct NewLines<'a> {
    lines: Vec<(&'a FileChange, &'a Line)>,
    by_text: HashMap<String, Vec<usize>>,
    by_name: HashMap<&'a str, Vec<usize>>,
    by_path: HashMap<&'a str, Vec<usize>>,
    most_candidates: usize,
}

impl<'a> NewLines<'a> {
    /// The lines that the change adds, or with `removed` removes, and did not in the earlier round.
    pub fn new(change: &'a Change, since: &Comparison, removed: bool, findings: usize) -> Self {
        let (kind, sign) = if removed { (LineKind::Removed, -1) } else { (LineKind::Added, 1) };
        let mut new =
            Self { most_candidates: (COMPARISONS / findings.max(1)).max(LEAST_CANDIDATES), ..Self::default() };
        for file in change.files.iter().filter(|file| since.is_edited(&file.path)) {
            let lines = file.hunks().iter().flat_map(|hunk| &hunk.lines);
            for line in lines.filter(|line| line.kind == kind && since.gain(&file.path, &line.text) * sign > 0) {
                let index = new.lines.len();
                new.lines.push((file, line));
                new.by_text.entry(squash(&line.text)).or_default().push(index);
                new.by_path.entry(&file.path).or_default().push(index);
                identifiers(&file.path, &line.text).for_each(|name| new.by_name.entry(name).or_default().push(index));
            }
        }
        new
    }

    pub fn has(&self, path: &str, line: &str) -> bool {
        self.by_text.get(&squash(line)).into_iter().flatten().any(|index| self.lines[*index].0.path == path)
    }

    pub fn are_in(&self, path: &str) -> bool {
        self.by_path.contains_key(path)
    }

    pub fn use_name(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    /// One of the anchor's very lines, in a file that `within` accepts.
    pub fn same_as(&self, anchor: &Anchor, within: impl Fn(&FileChange) -> bool) -> Option<Trail> {
        let copies = texts(anchor).filter_map(|text| self.by_text.get(&text)).flatten();
        let (file, line) = copies.map(|index| self.lines[*index]).filter(|(file, _)| within(file)).last()?;
        Some(trail_of(file, line))
    }

    /// The line that is most like one of the anchor's, if any is alike. `path` is where the anchor was raised.
    pub fn alike(&self, anchor: &Anchor, path: &str, within: impl Fn(&FileChange) -> bool) -> Option<Trail> {
        let wanted: Vec<String> = texts(anchor).collect();
        let likeness =
            |line: &Line| wanted.iter().map(|old| strsim::sorensen_dice(old, &line.text)).fold(0.0, f64::max);
        let candidates = self.candidates(anchor, path).into_iter().map(|index| self.lines[index]);
        let scored = candidates.filter(|(file, _)| within(file)).map(|(file, line)| (likeness(line), file, line));
        let (_, file, line) = scored.filter(|scored| scored.0 >= ALIKE).max_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(trail_of(file, line))
    }

    fn candidates(&self, anchor: &Anchor, path: &str) -> BTreeSet<usize> {
        if self.lines.len() <= self.most_candidates {
            return (0..self.lines.len()).collect();
        }
        let names = anchor.lines.iter().flat_map(|line| identifiers(path, line));
        let mut lists: Vec<&Vec<usize>> = names.filter_map(|name| self.by_name.get(name)).collect();
        lists.sort_by_key(|list| list.len());
        lists.into_iter().chain(self.by_path.get(path)).flatten().take(self.most_candidates).copied().collect()
    }
}

fn texts(anchor: &Anchor) -> impl Iterator<Item = String> {
    anchor.lines.iter().map(|line| squash(line)).filter(|line| line.len() > 3)
}
