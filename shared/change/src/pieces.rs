//! Cuts a file into pieces that a reviewer can read. Every byte of every changed line is in exactly one piece,
//! except that an embedded image is only named there.
//!
//! Only the original hunks decide where the cuts fall. Surroundings then fill the room that is left, nearest first.
//!
//! ```text
//! @@ fn main() {
//!   11 | unchanged, with its new number
//! - 12 | removed, with its old number
//! + 12 | added, with its new number
//! + 12 ~ more of the same line
//! ```

use std::borrow::Cow;
use std::collections::BTreeSet;

use gavel_ids::{Digest, digest};
use serde::{Deserialize, Serialize};

use crate::compare::HEADING_CHARS;
use crate::embedded::without_media;
use crate::lock_files::has_a_pin_on_each_line;
use crate::{Content, FileChange, Hunk, Line, LineKind};

/// The bytes reserved for a row's prefix, a `@@` line and the `Part` line, whatever their real lengths.
const ROW_BYTES: usize = 12;
const HUNK_BYTES: usize = HEADING_CHARS + 4;
const PART_BYTES: usize = 24;
/// The longest line number that fits those bytes.
const HIGHEST_NUMBER: u32 = 999_999;
const LEAST_ROOM: usize = 256;
/// Some languages and some readers end a line at these, so what follows one gets a prefix of its own.
const LINE_BREAKS: [char; 6] = ['\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Piece {
    pub path: String,
    /// Which of its file's edits this is in a series of patches, or 0 if there is only one.
    #[serde(default)]
    pub edit: u32,
    /// Counted from 1.
    pub part: u32,
    pub parts: u32,
    /// Of its text without the line numbers, so a rebase that only shifts the code keeps it.
    pub digest: Digest,
    /// The most bytes that its text can have, wherever the code is shifted.
    #[serde(default)]
    pub size: usize,
    /// The old and the new number of its first row.
    #[serde(default)]
    pub starts: (u32, u32),
    pub text: String,
}

/// A line, or a stretch of a long one.
struct Row<'a> {
    kind: LineKind,
    number: u32,
    /// Its old and new number, as a hunk that began here would have them.
    starts: (u32, u32),
    text: &'a str,
    continues: bool,
    /// The index of its hunk in `FileChange::shown`.
    shown: usize,
    /// False for surroundings.
    is_original: bool,
}

impl Row<'_> {
    fn cost(&self) -> usize {
        self.text.len() + ROW_BYTES
    }
}

impl FileChange {
    /// Returns at least one piece for text, and none for any other content.
    pub fn pieces(&self, max_bytes: usize) -> Vec<Piece> {
        let (header, (rows, cuts, room)) = (self.header(), self.layout(max_bytes));
        let parts = cuts.len() as u32;
        let lines = rows.chunk_by(|_, next| next.continues);
        let texts: Vec<_> =
            lines.flat_map(|line| without_media(&Vec::from_iter(line.iter().map(|row| row.text)))).collect();
        let piece = |(part, cut): (u32, &Cut)| {
            let label = if parts > 1 { format!("Part {part} of {parts}\n") } else { String::new() };
            let mut chosen = cut.surrounded(&rows, room);
            if has_a_pin_on_each_line(&self.path) {
                chosen.retain(|&index| rows[index].kind != LineKind::Context);
            }
            let render = |number| format!("{header}{label}{}", self.render(&rows, &texts, &chosen, number));
            let (text, unnumbered) = (render(|row| row.number), render(|_| HIGHEST_NUMBER));
            let starts = chosen.first().map_or((0, 0), |&first| rows[first].starts);
            let (digest, size) = (digest(&unnumbered), unnumbered.len().max(text.len()));
            Piece { path: self.path.clone(), edit: 0, part, parts, digest, size, starts, text }
        };
        (1..).zip(&cuts).map(piece).collect()
    }

    /// For each piece, a copy of the file with only that piece's hunks. Quotes from the piece are looked for in it.
    pub fn excerpts(&self, max_bytes: usize) -> Vec<FileChange> {
        let (rows, cuts, _) = self.layout(max_bytes);
        let excerpt = |cut: &Cut| {
            let content = Content::Text(cut.hunks.iter().filter_map(|hunk| rebuilt(&rows, hunk)).collect());
            FileChange { old_path: self.old_path.clone(), ..FileChange::new(&self.path, self.status, content) }
        };
        cuts.iter().map(excerpt).collect()
    }

    /// The rows, their cuts, and the room for rows in one piece.
    fn layout(&self, max_bytes: usize) -> (Vec<Row<'_>>, Vec<Cut>, usize) {
        if !matches!(self.content, Content::Text(_)) {
            return Default::default();
        }
        let room = max_bytes.saturating_sub(self.header().len() + PART_BYTES).max(LEAST_ROOM);
        let width = room - HUNK_BYTES - ROW_BYTES;
        let rows = self.rows(width);
        let cuts = cut(&rows, &self.hunk_lengths(width), room);
        (rows, cuts, room)
    }

    fn rows(&self, width: usize) -> Vec<Row<'_>> {
        let original = self.original_context();
        let mut rows = Vec::new();
        for (shown, hunk) in self.shown().iter().enumerate() {
            for (old, new, line) in hunk.numbered() {
                let (kind, number) = (line.kind, line.place(old, new).1);
                let is_original = line.is_changed() || original.contains(&new);
                for (index, text) in stretches(&line.text, width).into_iter().enumerate() {
                    rows.push(Row { kind, number, starts: (old, new), text, continues: index > 0, shown, is_original });
                }
            }
        }
        rows
    }

    /// How many rows each original hunk has.
    fn hunk_lengths(&self, width: usize) -> Vec<usize> {
        self.hunks().iter().map(|hunk| hunk.lines.iter().map(|line| stretches(&line.text, width).len()).sum()).collect()
    }

    fn render(&self, rows: &[Row], texts: &[Cow<str>], chosen: &[usize], number: fn(&Row) -> u32) -> String {
        let mut text = String::new();
        for run in chosen.chunk_by(|&a, &b| a + 1 == b && rows[a].shown == rows[b].shown) {
            let shown = rows[run[0]].shown;
            let opens_hunk = run[0] == 0 || rows[run[0] - 1].shown != shown;
            let heading = if opens_hunk { self.shown()[shown].heading.as_str() } else { "" };
            let heading = heading[..heading.floor_char_boundary(HEADING_CHARS)].replace(LINE_BREAKS, " ");
            text += format!("@@ {heading}").trim_end();
            text.push('\n');
            for (row, shown) in run.iter().map(|&index| (&rows[index], &texts[index])) {
                let separator = if row.continues { '~' } else { '|' };
                text += &format!("{} {} {separator} {shown}\n", row.kind, number(row));
            }
        }
        text
    }
}

/// A hunk of these rows, with the stretches of each line joined again.
fn rebuilt(rows: &[Row], chosen: &[usize]) -> Option<Hunk> {
    let (old_start, new_start) = rows[*chosen.first()?].starts;
    let lines = chosen.chunk_by(|_, &next| rows[next].continues).map(|stretches| Line {
        kind: rows[stretches[0]].kind,
        text: stretches.iter().map(|&index| rows[index].text).collect(),
    });
    Some(Hunk { old_start, new_start, heading: String::new(), lines: lines.collect() })
}

/// Splits a line into one or more stretches of at most `width` bytes.
fn stretches(text: &str, width: usize) -> Vec<&str> {
    let mut stretches = Vec::new();
    for mut rest in text.split_inclusive(LINE_BREAKS) {
        while !rest.is_empty() {
            let (stretch, after) = rest.split_at(rest.floor_char_boundary(width));
            stretches.push(stretch);
            rest = after;
        }
    }
    if stretches.is_empty() { vec![""] } else { stretches }
}

/// The original rows of one piece, by index, hunk by hunk.
#[derive(Default)]
struct Cut {
    hunks: Vec<Vec<usize>>,
    cost: usize,
}

fn cut(rows: &[Row], hunk_lengths: &[usize], room: usize) -> Vec<Cut> {
    let mut original = (0..rows.len()).filter(|&index| rows[index].is_original);
    let (mut cuts, mut open) = (Vec::new(), Cut::default());
    for &length in hunk_lengths {
        let hunk: Vec<_> = original.by_ref().take(length).collect();
        let mut rest = hunk.as_slice();
        // A hunk is split only if no piece could hold it.
        if open.cost + HUNK_BYTES + rest.iter().map(|&index| rows[index].cost()).sum::<usize>() > room {
            cuts.push(std::mem::take(&mut open));
        }
        while !rest.is_empty() {
            open.cost += HUNK_BYTES;
            let mut taken = 0;
            while taken < rest.len() && open.cost + rows[rest[taken]].cost() <= room {
                open.cost += rows[rest[taken]].cost();
                taken += 1;
            }
            open.hunks.push(rest[..taken].to_vec());
            rest = &rest[taken..];
            if !rest.is_empty() {
                cuts.push(std::mem::take(&mut open));
            }
        }
    }
    cuts.push(open);
    cuts.retain(|cut| cut.hunks.iter().flatten().any(|&index| rows[index].kind != LineKind::Context));
    if cuts.is_empty() { vec![Cut::default()] } else { cuts }
}

impl Cut {
    /// Its own rows and the nearest surroundings that fit, in order.
    fn surrounded(&self, rows: &[Row], room: usize) -> Vec<usize> {
        let mut nearby = Vec::new();
        for (&first, &last) in self.hunks.iter().filter_map(|hunk| hunk.first().zip(hunk.last())) {
            let surrounds = |&index: &usize| !rows[index].is_original && rows[index].shown == rows[first].shown;
            nearby.extend((0..first).rev().take_while(surrounds).enumerate());
            nearby.extend((last + 1..rows.len()).take_while(surrounds).enumerate());
        }
        nearby.sort_unstable();
        let mut chosen: BTreeSet<_> = self.hunks.iter().flatten().copied().collect();
        let mut cost = self.cost;
        for (_, index) in nearby {
            cost += if chosen.contains(&index) { 0 } else { rows[index].cost() };
            if cost > room {
                break;
            }
            chosen.insert(index);
        }
        chosen.into_iter().collect()
    }
}
