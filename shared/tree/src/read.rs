//! Reads a range of one file's lines.

use gavel_change::is_named_as_credentials;
use gavel_pipeline::Failure;
use gavel_verdict::Excerpt;

use crate::excerpt::{Found, NOTE_BYTES, Shown, counted, fitting, line_size};
use crate::lines::shown_lines;
use crate::list::list;
use crate::view::View;

const DEFAULT_LINES: u32 = 200;
const MAX_LINES: u32 = 400;

struct Lines {
    excerpt: Excerpt,
    in_file: usize,
}

pub(crate) fn read(view: &View, asked: &str, from: Option<u32>, to: Option<u32>) -> Result<Box<dyn Found>, Failure> {
    let path = match view.path(asked) {
        Ok(path) => path,
        Err(note) => return Ok(Box::new(note)),
    };
    let Some((path, entry)) = view.file(&path) else { return Ok(list(view, asked)) };
    if is_named_as_credentials(path) {
        return Ok(Box::new("Not served: files with this name hold credentials.".to_owned()));
    }
    let text = match view.tree.text(entry)? {
        Ok(text) => text,
        Err(reason) => return Ok(Box::new(format!("Not served: this {reason}."))),
    };
    let (first_line, in_file) = (from.unwrap_or(1).max(1), text.split_terminator('\n').count());
    if first_line as usize > in_file {
        return Ok(Box::new(format!("The file has {}.", counted(in_file, "line"))));
    }
    let count = to.and_then(|to| to.checked_sub(first_line)).map_or(DEFAULT_LINES, |more| more.min(MAX_LINES - 1) + 1);
    let start = first_line as usize - 1;
    let lines = shown_lines(&text, start..start + count as usize, "");
    Ok(Box::new(Lines { excerpt: Excerpt { path: path.into(), first_line, lines }, in_file }))
}

impl Found for Lines {
    fn within(&self, bytes: usize) -> Shown {
        let mut excerpt = self.excerpt.clone();
        excerpt.lines.truncate(fitting(&excerpt.lines, bytes.saturating_sub(NOTE_BYTES + line_size(&excerpt.path))));
        let (first, shown, in_file) = (excerpt.first_line as usize, excerpt.lines.len(), self.in_file);
        let mut notes = vec![match shown {
            0 => format!("The file has {}.", counted(in_file, "line")),
            _ => format!("Lines {first}-{} of {in_file}.", first + shown - 1),
        }];
        if shown < self.excerpt.lines.len() {
            notes.push("There was no room for more.".into());
        }
        Shown { excerpts: Vec::from_iter((shown > 0).then_some(excerpt)), notes, ..Shown::default() }
    }
}
