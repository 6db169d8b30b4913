//! Places findings in one version of a change, or in the share of it that one reviewer saw.

use std::collections::HashMap;
use std::sync::OnceLock;

use gavel_change::{FileChange, Location, Locator, Side, squash};
use gavel_ids::Digest;
use gavel_verdict::is_text;
use serde::{Deserialize, Serialize};

use crate::text::{Spacing, short_digest};
use crate::{Files, HunkPrint, HunkSpan};

/// A waiver or a ruling covers the quote and this many lines on either side.
const NEIGHBOURS: u32 = 3;
/// The most hunks that a finding with no line of its own is tied to.
const MOST_HUNKS: usize = 12;
/// How many copies of a line are tried, for the one with the same neighbours.
const MOST_COPIES: usize = 50;

/// The code that a finding is tied to in one version.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    /// The finding's own line or, for a finding on a caller, the edit that breaks the caller. `None` if neither is
    /// known.
    pub anchor: Option<Anchor>,
    /// The anchor's hunk or, with no anchor, those that the fault must be in.
    pub hunks: Vec<HunkPrint>,
    /// A digest of the code that a waiver or a ruling is about.
    pub code: Digest,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Anchor {
    pub path: String,
    pub quote: String,
    pub side: Side,
    pub line: u32,
    /// How far the line is below the start of its hunk, and which copy of that hunk it is in.
    pub(crate) offset: (i64, u32),
    /// A digest of the line, if the change adds or removes it.
    pub changed_line: Option<Digest>,
}

impl Site {
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.anchor.iter().map(|anchor| &anchor.path).chain(self.hunks.iter().map(|hunk| &hunk.path))
    }
}

pub struct View<'a> {
    pub files: Files<'a>,
    pub hunks: Vec<HunkSpan>,
    /// Indexes into `hunks`.
    by_path: HashMap<String, Vec<usize>>,
    by_digest: HashMap<Digest, Vec<usize>>,
    /// For each path, where each changed line is, by its digest.
    changed_lines: HashMap<&'a str, OnceLock<HashMap<Digest, Vec<u32>>>>,
}

impl<'a> View<'a> {
    pub fn of(files: &'a [FileChange]) -> Self {
        Self::with_hunks(files, files.iter().flat_map(HunkSpan::all_in).collect())
    }

    /// For a shard, whose files may be excerpts. `hunks` are those of the whole files.
    pub fn with_hunks(files: impl IntoIterator<Item = &'a FileChange>, hunks: Vec<HunkSpan>) -> Self {
        let (files, mut by_path, mut by_digest) = (Files::new(files), HashMap::new(), HashMap::new());
        for (index, span) in hunks.iter().enumerate() {
            by_path.entry(span.print.path.clone()).or_insert_with(Vec::new).push(index);
            by_digest.entry(span.print.digest.clone()).or_insert_with(Vec::new).push(index);
        }
        let changed_lines =
            files.all.iter().flat_map(|indexed| indexed.file.names()).map(|name| (name, OnceLock::new()));
        Self { changed_lines: changed_lines.collect(), files, hunks, by_path, by_digest }
    }

    #[must_use]
    pub fn with_texts(&self, texts: &'a [FileChange]) -> Self {
        let hunks = self.hunks.iter().cloned().chain(texts.iter().flat_map(HunkSpan::all_in)).collect();
        Self::with_hunks(self.files.all.iter().map(|indexed| indexed.file).chain(texts), hunks)
    }

    /// The hunks with this digest, in any file.
    pub fn copies_of(&self, hunk: &Digest) -> impl Iterator<Item = &HunkSpan> {
        self.by_digest.get(hunk).into_iter().flatten().map(|index| &self.hunks[*index])
    }

    /// The hunks of the file that has or had this name.
    pub fn hunks_in(&self, name: &str) -> impl Iterator<Item = &HunkSpan> {
        let path = self.files.named(name).next().map(|indexed| indexed.file.path.as_str());
        path.and_then(|path| self.by_path.get(path)).into_iter().flatten().map(|index| &self.hunks[*index])
    }

    /// The numbers of the lines with this digest that the change adds to the file or removes from it.
    pub(crate) fn changed_copies(&self, path: &str, line: &Digest) -> &[u32] {
        let index = || {
            let mut index: HashMap<Digest, Vec<u32>> = HashMap::new();
            for row in self.files.named(path).flat_map(|file| &file.rows().all).filter(|row| row.line.is_changed()) {
                let side = if row.line.is_on(Side::New) { Side::New } else { Side::Old };
                index.entry(line_digest(side, &row.line.text)).or_default().push(row.number(side));
            }
            index
        };
        let copies = self.changed_lines.get(path).and_then(|lines| lines.get_or_init(index).get(line));
        copies.map_or(&[], Vec::as_slice)
    }

    /// The site of a quote, nearest to a line.
    pub fn site_of(&self, path: &str, quote: &str, near: Option<u32>) -> Option<Site> {
        let found = self.files.named(path).filter_map(|file| Some((file, file.locate(quote, near)?)));
        let (file, found) = found.min_by_key(|(_, found)| !found.on_changed_line)?;
        let Location { side, line, .. } = found;
        let hunk = self.hunks_in(path).min_by_key(|span| span.distance(side, line))?;
        let rows = file.rows().near(side, line, 0).into_iter().map(|at| file.rows().all[at].line);
        let changed_line =
            rows.filter(|it| it.is_on(side) && it.is_changed()).map(|it| line_digest(side, &it.text)).next();
        let offset = (i64::from(line) - i64::from(hunk.lines(side).0), hunk.copy);
        let anchor = Anchor { path: file.file.path.clone(), quote: quote.into(), side, line, offset, changed_line };
        // Many changes have the same description, so a finding on a stated text is tied to the change's code.
        let code_hunks = self.hunks.iter().filter(|span| !is_text(&span.print.path)).take(MOST_HUNKS);
        let hunks =
            if is_text(path) { code_hunks.map(|span| span.print.clone()).collect() } else { vec![hunk.print.clone()] };
        Some(Site { anchor: Some(anchor), hunks, code: neighbourhood(file, &found) })
    }

    /// For a finding with no known line: the hunks of its file or, if that is not here, all of them.
    pub fn site_in(&self, path: &str) -> Site {
        let spans: Vec<_> =
            if self.files.has(path) { self.hunks_in(path).collect() } else { self.hunks.iter().collect() };
        let code = short_digest(&Vec::from_iter(spans.iter().map(|span| &span.print.digest)));
        Site { anchor: None, hunks: spans.iter().take(MOST_HUNKS).map(|span| span.print.clone()).collect(), code }
    }

    /// Finds an earlier site's exact quote in this version: in the same hunk in any file, or else in the same file.
    pub(crate) fn follow(&self, site: &Site) -> Option<Site> {
        let Anchor { path, quote, side, line, offset, changed_line } = site.anchor.as_ref()?;
        let copies = site.hunks.iter().filter(|hunk| hunk.path == *path).flat_map(|hunk| self.copies_of(&hunk.digest));
        if let Some(span) = copies.min_by_key(|span| (span.print.path != *path, span.copy.abs_diff(offset.1))) {
            let line = (i64::from(span.lines(*side).0) + offset.0).try_into().ok();
            return self.site_of(&span.print.path, quote, line);
        }
        let mut copies = changed_line.as_ref().map_or(Vec::new(), |text| self.changed_copies(path, text).to_vec());
        copies.sort_by_key(|copy| copy.abs_diff(*line));
        let mut sites = copies.into_iter().take(MOST_COPIES).filter_map(|copy| self.site_of(path, quote, Some(copy)));
        sites.find(|now| now.code == site.code).or_else(|| self.site_of(path, quote, Some(*line)))
    }
}

fn line_digest(side: Side, text: &str) -> Digest {
    short_digest(&(side, squash(text)))
}

/// A digest of the quote and the lines around it. It ignores which of them were added, so it is the same whether a
/// commit or its whole branch is reviewed.
fn neighbourhood(file: &Locator, found: &Location) -> Digest {
    let (rows, spacing, length) = (file.shown_rows(), Spacing::of(&file.file.path), found.lines.len() as u32);
    let near = rows.near(found.side, found.line, length + NEIGHBOURS).into_iter().map(|at| rows.all[at]);
    let near: Vec<_> = near.filter(|row| found.side == Side::Old || row.line.is_on(Side::New)).collect();
    // The location has the quote's first changed line, which may not be its first.
    let starts_quote =
        |row: &&gavel_change::Row| row.number(found.side) <= found.line && row.line.text == found.lines[0];
    let first = near.iter().rfind(starts_quote).map_or(found.line, |row| row.number(found.side));
    let covered = first.saturating_sub(NEIGHBOURS)..first.saturating_add(length + NEIGHBOURS);
    let lines = near.iter().filter(|row| covered.contains(&row.number(found.side)));
    let lines: Vec<_> = lines.map(|row| (row.line.is_on(Side::New), spacing.significant(&row.line.text))).collect();
    // A file with no hunks is quoted by its header.
    if lines.is_empty() { short_digest(&file.file.digest()) } else { short_digest(&lines) }
}
