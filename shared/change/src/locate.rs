//! Finds a reviewer's quote in a file. White space never matters, and an occurrence on a changed line always wins
//! over one that is not.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::search::{Haystack, Needle};
use crate::{FileChange, Hunk, Line, LineKind, Rows, Side};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    /// The quote's first changed line, or else its first line.
    pub line: u32,
    /// Old for a removed line only.
    pub side: Side,
    pub on_changed_line: bool,
    /// Whether the line is in the original hunks, where GitHub takes comments.
    pub commentable: bool,
    /// The lines that the quote touches, in full.
    pub lines: Vec<String>,
}

pub fn squash(text: &str) -> String {
    text.split_whitespace().collect()
}

/// The new file, the old file, and both together as a diff shows them.
const VIEWS: [Option<Side>; 3] = [Some(Side::New), Some(Side::Old), None];
/// A quote is first looked for this far from the line given, since a common line can occur all over a huge file.
const NEARBY_LINES: u32 = 50;
/// The nearby search reaches this much further, to cover a quote of several lines.
const QUOTE_LINES: u32 = 50;

#[derive(Clone, Copy)]
enum Spelling {
    Exact,
    /// Without backslashes, and a line that is one JSON string, as in a notebook, stands for that string.
    Unescaped,
}

impl Spelling {
    fn of(self, line: &str) -> Cow<'_, str> {
        let Self::Unescaped = self else { return line.into() };
        let string = serde_json::from_str::<String>(line.trim_end().trim_end_matches(','));
        string.as_deref().unwrap_or(line).replace('\\', "").into()
    }
}

impl FileChange {
    /// For one quote. Use a [`Locator`] for several.
    pub fn locate(&self, quote: &str, near: Option<u32>) -> Option<Location> {
        Locator::new(self).locate(quote, near)
    }
}

/// Reads a file once, for any number of quotes.
pub struct Locator<'a> {
    pub file: &'a FileChange,
    rows: OnceLock<Rows<'a>>,
    shown_rows: OnceLock<Rows<'a>>,
    /// For each spelling.
    views: [[OnceLock<View<'a>>; VIEWS.len()]; 2],
}

impl<'a> Locator<'a> {
    pub fn new(file: &'a FileChange) -> Self {
        Self { file, rows: OnceLock::new(), shown_rows: OnceLock::new(), views: Default::default() }
    }

    /// The rows of the original hunks.
    pub fn rows(&self) -> &Rows<'a> {
        self.rows.get_or_init(|| Rows::new(self.file.hunks()))
    }

    /// The rows of the original hunks with their surroundings.
    pub fn shown_rows(&self) -> &Rows<'a> {
        self.shown_rows.get_or_init(|| Rows::new(self.file.shown()))
    }

    /// Of several occurrences, takes the one nearest to line `near`.
    pub fn locate(&self, quote: &str, near: Option<u32>) -> Option<Location> {
        if self.file.hunks().is_empty() {
            return self.locate_in_header(&squash(quote));
        }
        self.search(&squash(quote), Spelling::Exact, 2, near).or_else(|| {
            let bare: String = quote.lines().map(without_prefix).collect();
            self.search(&squash(&bare), Spelling::Exact, VIEWS.len(), near)
        })
    }

    /// For a quote that has lost or gained escapes on its way through JSON.
    pub fn locate_unescaped(&self, quote: &str, near: Option<u32>) -> Option<Location> {
        let unescaped: String = quote.lines().map(|line| Spelling::Unescaped.of(line)).collect();
        self.search(&squash(&unescaped), Spelling::Unescaped, 2, near)
    }

    fn locate_in_header(&self, needle: &str) -> Option<Location> {
        let lines = self.file.header().lines().map(|text| Line { kind: LineKind::Added, text: text.into() }).collect();
        let header = [Hunk { old_start: 0, new_start: 1, heading: String::new(), lines }];
        let (view, needle) = (View::new(&header, None, Spelling::Exact), Needle::new(needle)?);
        let lines = view.texts(view.lines_of(*view.text.find(&needle).first()?, &needle));
        Some(Location { line: 1, side: Side::New, on_changed_line: true, commentable: false, lines })
    }

    /// Looks in the first `views` of [`VIEWS`].
    fn search(&self, needle: &str, spelling: Spelling, views: usize, near: Option<u32>) -> Option<Location> {
        let needle = Needle::new(needle)?;
        let nearby = near.and_then(|line| {
            let found =
                self.best(&needle, spelling, views, near, |view| view.text.find_within(&needle, view.around(line)));
            found.filter(|found| found.on_changed_line && found.line.abs_diff(line) <= NEARBY_LINES)
        });
        nearby.or_else(|| self.best(&needle, spelling, views, near, |view| view.text.find(&needle)))
    }

    fn best(
        &self,
        needle: &Needle,
        spelling: Spelling,
        views: usize,
        near: Option<u32>,
        find: impl Fn(&View) -> Vec<usize>,
    ) -> Option<Location> {
        let views = self.views[spelling as usize].iter().zip(VIEWS).take(views);
        let candidates = views.flat_map(|(view, side)| {
            let view = view.get_or_init(|| View::new(self.file.shown(), side, spelling));
            find(view).into_iter().map(move |start| {
                let matched = view.lines_of(start, needle);
                let changed = Some(view.lines[matched.start].next_changed).filter(|changed| matched.contains(changed));
                (changed.is_some(), view.lines[changed.unwrap_or(matched.start)].place, view, matched)
            })
        });
        let (on_changed_line, (side, line), view, matched) =
            candidates.min_by_key(|&(changed, (side, line), ..)| {
                (!changed, near.map(|near| near.abs_diff(line)), side == Side::Old, line)
            })?;
        let is_context = |index: &usize| !self.rows().all[*index].line.is_changed();
        let commentable = on_changed_line || self.rows().near(Side::New, line, 0).iter().any(is_context);
        Some(Location { line, side, on_changed_line, commentable, lines: view.texts(matched) })
    }
}

/// Some of a file's lines as one text without white space. Newlines separate the hunks, so no quote spans two.
struct View<'a> {
    text: Haystack,
    lines: Vec<ViewLine<'a>>,
}

struct ViewLine<'a> {
    line: &'a Line,
    place: (Side, u32),
    /// The line's number on the view's side.
    number: u32,
    /// The offset at which its text ends.
    end: usize,
    /// The index of the first changed line from here on.
    next_changed: usize,
}

impl<'a> View<'a> {
    fn new(hunks: &'a [Hunk], side: Option<Side>, spelling: Spelling) -> Self {
        let (mut text, mut lines) = (Haystack::default(), Vec::new());
        for hunk in hunks {
            text.text.push('\n');
            for (old, new, line) in hunk.numbered().filter(|row| side.is_none_or(|side| row.2.is_on(side))) {
                text.text.extend(spelling.of(&line.text).split_whitespace());
                let number = if side == Some(Side::Old) { old } else { new };
                let (place, end) = (line.place(old, new), text.text.len());
                lines.push(ViewLine { line, place, number, end, next_changed: 0 });
            }
        }
        let mut next_changed = lines.len();
        for (index, line) in lines.iter_mut().enumerate().rev() {
            next_changed = if line.line.is_changed() { index } else { next_changed };
            line.next_changed = next_changed;
        }
        Self { text, lines }
    }

    /// The offsets of the text near a line.
    fn around(&self, number: u32) -> Range<usize> {
        let reach = NEARBY_LINES + QUOTE_LINES;
        let offset = |number: u32| self.lines[..self.lines.partition_point(|line| line.number < number)].last();
        let [start, end] = [number.saturating_sub(reach), number.saturating_add(reach)]
            .map(|number| offset(number).map_or(0, |line| line.end));
        start..end.max(start)
    }

    /// The lines that an occurrence touches.
    fn lines_of(&self, start: usize, needle: &Needle) -> Range<usize> {
        let holding = |offset: usize| self.lines.partition_point(|line| line.end <= offset);
        holding(start)..holding(start + needle.bytes.len() - 1) + 1
    }

    fn texts(&self, lines: Range<usize>) -> Vec<String> {
        self.lines[lines].iter().map(|line| line.line.text.clone()).collect()
    }
}

/// True if the line starts like a row of a piece: `+ 12 |`.
pub fn has_row_prefix(line: &str) -> bool {
    let number = line.trim_start_matches([' ', '+', '-']).split_once(" |").map(|(number, _)| number);
    number.is_some_and(|number| number.parse::<u32>().is_ok())
}

/// Drops what a piece or a diff puts before a line: `+ 12 |`, `12:` or just `+`.
fn without_prefix(line: &str) -> &str {
    if line.starts_with("@@") {
        return "";
    }
    let numbered = line.trim_start_matches([' ', '+', '-']);
    let after_number = numbered.trim_start_matches(|c: char| c.is_ascii_digit());
    match after_number.trim_start().strip_prefix(['|', '~', ':']) {
        Some(text) if after_number.len() < numbered.len() => text,
        _ => line.strip_prefix(['+', '-']).unwrap_or(line),
    }
}
