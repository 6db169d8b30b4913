//! Finds a reviewer's quote in a file, in linear time. White space never matters, and an occurrence on a changed
//! line always wins over one that is not.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::{FileChange, Hunk, Line, Side};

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

/// The lines of a hunk on one side, or with `None` all of them, as a diff shows them.
type View = Option<Side>;

/// A quote is first looked for this far from the line given, so that each finding in a huge file doesn't read it all.
const NEARBY_LINES: u32 = 200;
/// That search goes further by this much, for the rest of a quote of several lines.
const QUOTE_LINES: u32 = 100;

impl FileChange {
    /// Of several occurrences, takes the one nearest to line `near`.
    pub fn locate(&self, quote: &str, near: Option<u32>) -> Option<Location> {
        if self.hunks().is_empty() {
            return self.locate_in_header(&squash(quote));
        }
        self.search(&squash(quote), &[Some(Side::New), Some(Side::Old)], near).or_else(|| {
            let bare: String = quote.lines().map(without_prefix).collect();
            self.search(&squash(&bare), &[Some(Side::New), Some(Side::Old), None], near)
        })
    }

    fn locate_in_header(&self, needle: &str) -> Option<Location> {
        let header = self.header();
        let lines: Vec<_> = header.lines().collect();
        let &(first, last) = Needle::new(needle)?.occurrences(lines.iter().copied()).first()?;
        let lines = lines[first..=last].iter().map(|&line| line.to_owned()).collect();
        Some(Location { line: 1, side: Side::New, on_changed_line: true, commentable: false, lines })
    }

    fn search(&self, needle: &str, views: &[View], near: Option<u32>) -> Option<Location> {
        let (needle, reach) = (Needle::new(needle)?, NEARBY_LINES + QUOTE_LINES);
        let nearby = near.and_then(|line| {
            let found =
                self.search_within(&needle, views, near, line.saturating_sub(reach)..=line.saturating_add(reach));
            found.filter(|found| found.on_changed_line && found.line.abs_diff(line) <= NEARBY_LINES)
        });
        nearby.or_else(|| self.search_within(&needle, views, near, 0..=u32::MAX))
    }

    fn search_within(
        &self,
        needle: &Needle,
        views: &[View],
        near: Option<u32>,
        numbers: RangeInclusive<u32>,
    ) -> Option<Location> {
        let viewed = self.shown().iter().flat_map(|hunk| views.iter().map(|&view| rows(hunk, view, &numbers)));
        let viewed: Vec<_> = viewed.collect();
        let candidates = viewed.iter().flat_map(|rows| {
            let mut next_changed = 0;
            let occurrences = needle.occurrences(rows.iter().map(|(_, line)| line.text.as_str()));
            occurrences.into_iter().map(move |(first, last)| {
                while next_changed < first || rows.get(next_changed).is_some_and(|(_, line)| !line.is_changed()) {
                    next_changed += 1;
                }
                let changed = next_changed <= last;
                (changed, rows[if changed { next_changed } else { first }].0, &rows[first..=last])
            })
        });
        let (on_changed_line, (side, line), matched) = candidates.min_by_key(|&(changed, (side, line), _)| {
            (!changed, near.map(|near| near.abs_diff(line)), side == Side::Old, line)
        })?;
        let commentable = on_changed_line || self.original_context().contains(&line);
        let lines = matched.iter().map(|(_, line)| line.text.clone()).collect();
        Some(Location { line, side, on_changed_line, commentable, lines })
    }
}

fn rows<'a>(hunk: &'a Hunk, view: View, numbers: &RangeInclusive<u32>) -> Vec<((Side, u32), &'a Line)> {
    let number = |&(old, new, _): &(u32, u32, &Line)| if view == Some(Side::Old) { old } else { new };
    let within = hunk.numbered().skip_while(|row| number(row) < *numbers.start());
    let within = within.take_while(|row| number(row) <= *numbers.end());
    let seen = within.filter(|(_, _, line)| view.is_none_or(|side| line.is_on(side)));
    seen.map(|(old, new, line)| (line.place(old, new), line)).collect()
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

/// A Knuth-Morris-Pratt search, since `str::match_indices` skips occurrences that overlap.
struct Needle<'a> {
    bytes: &'a [u8],
    /// For each prefix, the length of its longest proper suffix that is a prefix too.
    fallback: Vec<usize>,
}

impl<'a> Needle<'a> {
    fn new(squashed: &'a str) -> Option<Self> {
        let mut needle = Self { bytes: squashed.as_bytes(), fallback: vec![0] };
        let mut matched = 0;
        for &byte in needle.bytes.get(1..)? {
            matched = needle.step(matched, byte);
            needle.fallback.push(matched);
        }
        Some(needle)
    }

    fn step(&self, mut matched: usize, byte: u8) -> usize {
        while matched > 0 && self.bytes.get(matched) != Some(&byte) {
            matched = self.fallback[matched - 1];
        }
        matched + usize::from(self.bytes[matched] == byte)
    }

    /// The first and last line of each occurrence, in order.
    fn occurrences<'b>(&self, lines: impl Iterator<Item = &'b str>) -> Vec<(usize, usize)> {
        let (mut found, mut line_ends) = (Vec::new(), Vec::new());
        let (mut matched, mut read, mut first) = (0, 0, 0);
        for (last, line) in lines.enumerate() {
            for byte in line.split_whitespace().flat_map(str::bytes) {
                matched = self.step(matched, byte);
                read += 1;
                if matched == self.bytes.len() {
                    while line_ends.get(first).is_some_and(|&end| end <= read - matched) {
                        first += 1;
                    }
                    if found.last() != Some(&(first, last)) {
                        found.push((first, last));
                    }
                }
            }
            line_ends.push(read);
        }
        found
    }
}
