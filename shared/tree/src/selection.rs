//! Fits a search's matches into its room: first the matching lines, then the lines around them.

use std::collections::{BTreeMap, HashSet};

use gavel_verdict::Excerpt;

use crate::excerpt::{Found, NOTE_BYTES, Shown, counted, fitting, line_size};

pub(crate) const CONTEXT_LINES: u32 = 2;
/// The start of a definition often spares a read.
pub(crate) const DEFINITION_LINES: u32 = 12;
const MAX_BYTES: usize = 8000;
const NAMED_FILES: usize = 15;

pub(crate) struct Selection {
    /// The best matches, best first.
    pub matches: Vec<Match>,
    /// Every file that matches, with its number of matching lines.
    pub counts: Vec<(String, usize)>,
    pub notes: Vec<String>,
}

pub(crate) struct Match {
    pub path: String,
    pub line: u32,
    /// The number of the first of `lines`, which are all that could be shown for this match.
    pub first_line: u32,
    pub lines: Vec<String>,
}

/// The lines to show, by file, with files in the order of their best match.
#[derive(Default)]
struct Chosen<'a> {
    files: Vec<(&'a str, BTreeMap<u32, &'a str>)>,
    bytes: usize,
}

impl Found for Selection {
    fn within(&self, bytes: usize) -> Shown {
        let notes: usize = self.notes.iter().map(|note| line_size(note)).sum();
        let room = bytes.min(MAX_BYTES).saturating_sub(NOTE_BYTES + notes);
        let mut chosen = Chosen::default();
        let shown: Vec<_> = self.matches.iter().take_while(|one| chosen.add(one, 0, room * 2 / 3)).collect();

        let others = self.other_files(&shown, room / 6);
        let room = room - others.iter().map(|name| line_size(name)).sum::<usize>();
        // The best match's definition is worth more than a second line around all the others.
        for (reach, most) in
            [(1, usize::MAX), (DEFINITION_LINES, 1), (CONTEXT_LINES, usize::MAX), (DEFINITION_LINES, usize::MAX)]
        {
            for one in shown.iter().take(most) {
                chosen.add(one, reach, room);
            }
        }
        let notes = [self.summary(shown.len(), &others)].into_iter().chain(self.notes.clone()).collect();
        Shown { excerpts: chosen.excerpts(), notes, ..Shown::default() }
    }
}

impl Selection {
    /// The first files of which nothing is shown, each with its count.
    fn other_files(&self, shown: &[&Match], bytes: usize) -> Vec<String> {
        let shown: HashSet<_> = shown.iter().map(|one| &one.path).collect();
        let others = self.counts.iter().filter(|(path, _)| !shown.contains(path)).take(NAMED_FILES);
        let mut others: Vec<_> = others.map(|(path, count)| format!("{path} ({count})")).collect();
        others.truncate(fitting(&others, bytes));
        others
    }

    fn summary(&self, shown: usize, others: &[String]) -> String {
        let all: usize = self.counts.iter().map(|(_, count)| count).sum();
        let found = format!("{} in {}", counted(all, "matching line"), counted(self.counts.len(), "file"));
        let narrow = "A path or longer text narrows the search.";
        match (all, others) {
            (0, _) => "No match. The search is for literal text, and case matters.".into(),
            _ if shown == all => format!("{found}, all shown."),
            (_, []) => format!("Shows {shown} of {found}. {narrow}"),
            _ => format!("Shows {shown} of {found}. {narrow} Files not shown include: {}.", others.join(", ")),
        }
    }
}

impl<'a> Chosen<'a> {
    /// Adds the lines within `reach` of a match, unless that takes the total past `room`.
    fn add(&mut self, one: &'a Match, reach: u32, room: usize) -> bool {
        let at = self.files.iter().position(|(path, _)| *path == one.path);
        let has = |number: u32| at.is_some_and(|at| self.files[at].1.contains_key(&number));
        let new = (one.first_line..)
            .zip(&one.lines)
            .filter(|(number, _)| number.abs_diff(one.line) <= reach && !has(*number));
        let new: Vec<_> = new.map(|(number, line)| (number, line.as_str())).collect();
        let heading = if has(one.line) { 0 } else { line_size(&one.path) };
        let bytes = self.bytes + heading + new.iter().map(|(_, line)| line_size(line)).sum::<usize>();
        if bytes > room {
            return false;
        }
        self.bytes = bytes;
        match at {
            Some(at) => self.files[at].1.extend(new),
            None => self.files.push((&one.path, new.into_iter().collect())),
        }
        true
    }

    fn excerpts(self) -> Vec<Excerpt> {
        let mut excerpts = Vec::new();
        for (path, lines) in self.files {
            excerpts.extend(Vec::from_iter(lines).chunk_by(|(a, _), (b, _)| a + 1 == *b).map(|run| Excerpt {
                path: path.into(),
                first_line: run[0].0,
                lines: run.iter().map(|(_, line)| (*line).to_owned()).collect(),
            }));
        }
        excerpts
    }
}
