//! Diffs two versions of a file. The result depends on the bytes alone, and any difference gives a changed line.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput, Token};

use crate::media::is_media;
use crate::{Content, Hunk, Line, LineKind};

/// The largest file that is fetched to be compared.
pub const MAX_FILE_BYTES: u64 = 16 << 20;
pub(crate) const CONTEXT_LINES: u32 = 3;
pub(crate) const HEADING_CHARS: usize = 80;

impl Content {
    /// For a file past [`MAX_FILE_BYTES`].
    pub fn too_large() -> Self {
        Self::Unavailable(format!("the file is larger than {} MiB", MAX_FILE_BYTES >> 20))
    }

    /// `None` is a side on which the file does not exist.
    pub fn compare(old: Option<&[u8]>, new: Option<&[u8]>) -> Self {
        let sides = || old.into_iter().chain(new);
        if sides().all(is_media) {
            Self::Media
        } else if old == new {
            // A pure rename or a mode change: no content is new.
            Self::Text(Vec::new())
        } else if sides().any(|side| side.contains(&0)) {
            Self::Binary
        } else {
            Self::Text(hunks(old.unwrap_or_default(), new.unwrap_or_default()))
        }
    }
}

fn hunks(old: &[u8], new: &[u8]) -> Vec<Hunk> {
    let input = InternedInput::new(old, new);
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_lines(&input);
    let edits: Vec<_> = diff.hunks().collect();

    let text = |token: Token| {
        let bytes = input.interner[token];
        String::from_utf8_lossy(bytes.strip_suffix(b"\n").unwrap_or(bytes))
    };
    let lines = |kind, tokens: &[Token], range: Range<u32>| -> Vec<Line> {
        range.map(|index| Line { kind, text: text(tokens[index as usize]).into_owned() }).collect()
    };

    let mut hunks = Vec::new();
    let (mut heading, mut searched) = (String::new(), 0);
    for group in edits.chunk_by(|a, b| b.before.start - a.before.end <= 2 * CONTEXT_LINES) {
        let lead = group[0].before.start.min(CONTEXT_LINES);
        let (old_from, new_from) = (group[0].before.start - lead, group[0].after.start - lead);

        // Git's default heading: the nearest line above that starts like a declaration.
        let mut above = input.before[searched..old_from as usize].iter().rev().map(|&token| text(token));
        if let Some(line) = above.find(|line| line.starts_with(|c: char| c.is_ascii_alphabetic() || "_$".contains(c))) {
            heading = line.trim_end().chars().take(HEADING_CHARS).collect();
        }
        searched = old_from as usize;

        let (mut body, mut at) = (Vec::new(), old_from);
        for edit in group {
            body.extend(lines(LineKind::Context, &input.before, at..edit.before.start));
            body.extend(lines(LineKind::Removed, &input.before, edit.before.clone()));
            body.extend(lines(LineKind::Added, &input.after, edit.after.clone()));
            at = edit.before.end;
        }
        body.extend(lines(LineKind::Context, &input.before, at..(at + CONTEXT_LINES).min(input.before.len() as u32)));
        hunks.push(Hunk {
            old_start: old_from + u32::from(!old.is_empty()),
            new_start: new_from + u32::from(!new.is_empty()),
            heading: heading.clone(),
            lines: body,
        });
    }
    hunks
}
