//! Runs all of a batch's searches in one pass over the files.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use gavel_change::is_named_as_credentials;
use gavel_pipeline::Failure;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, SearcherBuilder, sinks};

use crate::excerpt::{Found, counted};
use crate::lines::shown_lines;
use crate::rank::{Fit, Kind, rank};
use crate::selection::{CONTEXT_LINES, DEFINITION_LINES, Match, Selection};
use crate::tree::{BINARY, Entry, SUBMODULE};
use crate::view::{File, View};

const MAX_TEXT_BYTES: usize = 1000;
const MAX_MATCHES: usize = 40;
/// Later matches in a file are only counted.
const RANKED_IN_FILE: usize = 200;
const NAMED_UNSEARCHED: usize = 3;

struct Search<'a> {
    text: &'a str,
    matcher: RegexMatcher,
    /// In path order.
    files: Vec<File<'a>>,
    notes: Vec<String>,
}

/// The matches of one search in one file.
struct Hits<'a> {
    file: File<'a>,
    kind: Kind,
    count: usize,
    /// Line numbers, best first.
    best: Vec<(u32, Fit)>,
}

/// One answer for each pair of a text and a path.
pub(crate) fn search<'a>(view: &View<'a>, asked: &[(&'a str, &str)]) -> Result<Vec<Box<dyn Found>>, Failure> {
    let searches: Vec<_> = asked.iter().map(|(text, path)| Search::new(view, text, path)).collect();
    let valid: Vec<_> = searches.iter().flatten().collect();
    let (mut stored, mut written, mut unsearched) = (Vec::new(), Vec::new(), Vec::new());
    for (file, wanting) in wanted_files(&valid) {
        match file.1 {
            Entry::File { id, .. } => stored.push((id.as_str(), file, wanting)),
            Entry::Written(text) => written.push((text, file, wanting)),
            Entry::Link(_) | Entry::Unread(BINARY | SUBMODULE) => {}
            Entry::Unread(_) => unsearched.push((file, wanting)),
        }
    }
    let ids: Vec<_> = stored.iter().map(|(id, ..)| *id).collect();
    let unreadable = [view.tree.load(&ids)?, view.tree.pack.unsearchable(&ids)].concat();
    unsearched.extend(unreadable.into_iter().map(|at| (stored[at].1, stored[at].2.clone())));

    let new_scanner = || Scanner::new(&valid);
    let visit = |scanner: &mut Scanner<'a>, at: usize, bytes: &[u8]| scanner.scan(stored[at].1, &stored[at].2, bytes);
    let (mut scanners, mut last) = (view.tree.pack.scan(&ids, new_scanner, visit)?, new_scanner());
    written.iter().for_each(|(text, file, wanting)| last.scan(*file, wanting, text.as_bytes()));
    scanners.push(last);

    let mut selections = valid.iter().enumerate().map(|(at, search)| {
        let hits = scanners.iter().flat_map(|scanner| &scanner.hits[at]).collect();
        let unsearched = unsearched.iter().filter(|(_, wanting)| wanting.contains(&at)).map(|((path, _), _)| *path);
        search.select(view, hits, unsearched.collect())
    });
    let answers = searches.iter().map(|search| match search {
        Ok(_) => Ok(Box::new(selections.next().expect("each valid search has a selection")?) as Box<dyn Found>),
        Err(note) => Ok(Box::new(note.clone()) as _),
    });
    answers.collect()
}

/// Each file that any search covers, with the positions of those searches.
fn wanted_files<'a>(searches: &[&Search<'a>]) -> Vec<(File<'a>, Vec<usize>)> {
    let covered = searches.iter().enumerate().flat_map(|(at, search)| search.files.iter().map(move |file| (*file, at)));
    let mut covered: Vec<_> = covered.collect();
    covered.sort_by_key(|((path, _), _)| *path);
    let files = covered.chunk_by(|((a, _), _), ((b, _), _)| a == b);
    files.map(|same| (same[0].0, same.iter().map(|(_, at)| *at).collect())).collect()
}

impl<'a> Search<'a> {
    /// An error is a note for the model.
    fn new(view: &View<'a>, asked: &'a str, path: &str) -> Result<Self, String> {
        let (mut text, mut notes) = (asked, Vec::new());
        if asked.contains('\n') {
            text = asked.lines().map(str::trim).max_by_key(|line| line.len()).unwrap_or_default();
            notes.push("A search matches one line, so only the text's longest line was sought.".into());
        }
        let unusable = || format!("A search needs text of 1 to {MAX_TEXT_BYTES} bytes.");
        if text.trim().is_empty() || text.len() > MAX_TEXT_BYTES {
            return Err(unusable());
        }
        let matcher = RegexMatcherBuilder::new().fixed_strings(true).line_terminator(Some(b'\n')).build(text);
        Ok(Self { text, matcher: matcher.map_err(|_| unusable())?, files: view.matching(path)?, notes })
    }

    /// Ranks the matches, and reads the lines around the best.
    fn select(&self, view: &View, mut hits: Vec<&Hits>, mut unsearched: Vec<&str>) -> Result<Selection, Failure> {
        hits.sort_unstable_by_key(|hits| (hits.kind as usize, hits.file.0));
        let mut ranked = Vec::new();
        for (at, hits) in hits.iter().enumerate() {
            let best = hits.best.iter().enumerate();
            ranked.extend(best.map(|(turn, &(line, fit))| (rank(hits.kind, fit, turn), at, line, fit)));
        }
        ranked.sort_unstable();
        ranked.truncate(MAX_MATCHES);

        let (mut texts, mut matches) = (BTreeMap::new(), Vec::new());
        for (_, at, line, fit) in ranked {
            let (path, entry) = hits[at].file;
            if !texts.contains_key(path) {
                texts.insert(path, view.tree.text(entry)?.unwrap_or_default());
            }
            let first_line = line.saturating_sub(CONTEXT_LINES).max(1);
            let last_line = line + if fit == Fit::Definition { DEFINITION_LINES } else { CONTEXT_LINES };
            let lines = shown_lines(&texts[path], first_line as usize - 1..last_line as usize, self.text);
            matches.push(Match { path: path.into(), line, first_line, lines });
        }
        let mut notes = self.notes.clone();
        if !unsearched.is_empty() {
            unsearched.sort_unstable();
            let (count, named) =
                (counted(unsearched.len(), "file"), &unsearched[..unsearched.len().min(NAMED_UNSEARCHED)]);
            notes.push(format!(
                "Not searched, as not plain text, too large or unavailable: {count}, such as {}.",
                named.join(", ")
            ));
        }
        if hits.is_empty() && !view.exempt.is_empty() {
            notes.push("Paths that the policy exempts are not searched.".into());
        }
        let skips_credentials = hits.is_empty() && self.files.iter().any(|(path, _)| is_named_as_credentials(path));
        if skips_credentials {
            notes.push("Files that are named as credentials are not searched.".into());
        }
        let counts = hits.iter().map(|hits| (hits.file.0.to_owned(), hits.count)).collect();
        Ok(Selection { matches, counts, notes })
    }
}

/// What one thread needs to search, and what it has found for each search.
struct Scanner<'a> {
    searcher: Searcher,
    searches: Vec<(&'a str, RegexMatcher)>,
    hits: Vec<Vec<Hits<'a>>>,
}

impl<'a> Scanner<'a> {
    fn new(searches: &[&Search<'a>]) -> Self {
        Self {
            searcher: SearcherBuilder::new().bom_sniffing(false).build(),
            searches: searches.iter().map(|search| (search.text, search.matcher.clone())).collect(),
            hits: searches.iter().map(|_| Vec::new()).collect(),
        }
    }

    fn scan(&mut self, file: File<'a>, wanting: &[usize], bytes: &[u8]) {
        let kind = LazyCell::new(|| (!is_named_as_credentials(file.0)).then(|| Kind::of(file.0, bytes)));
        for &at in wanting {
            let ((text, matcher), mut count, mut best) = (&self.searches[at], 0, Vec::new());
            let sink = sinks::Bytes(|number, line| {
                count += 1;
                if count <= RANKED_IN_FILE {
                    best.push((number as u32, Fit::of(line, text)));
                }
                Ok(true)
            });
            self.searcher.search_slice(matcher, bytes, sink).expect("searching memory can't fail");
            if count > 0
                && let Some(kind) = *kind
            {
                best.sort_by_key(|(_, fit)| *fit);
                let best = best[..best.len().min(MAX_MATCHES)].to_vec();
                self.hits[at].push(Hits { file, kind, count, best });
            }
        }
    }
}
