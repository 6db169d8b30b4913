//! Lines as they are compared: without the white space that has no meaning.

use gavel_change::has_extension;
use gavel_ids::{Digest, digest};
use serde::Serialize;

/// Extensions of the files in which indentation has meaning.
const INDENTED: &str = "py pyi yaml yml mk";
/// Extensions of the files in which every break between words has meaning. Elsewhere only quoted spaces do.
const WORDED: &str = "sh bash md rst adoc txt yaml yml mk css scss less";

/// A digest that is short enough to keep many of.
pub(crate) fn short_digest(value: &impl Serialize) -> Digest {
    digest(value)[..20].into()
}

/// Which white space has meaning in a file, going by its name.
#[derive(Clone, Copy)]
pub(crate) struct Spacing {
    keeps_indentation: bool,
    keeps_words: bool,
    keeps_carriage_return: bool,
}

impl Spacing {
    pub fn of(path: &str) -> Self {
        let is_makefile = path.ends_with("Makefile");
        Self {
            keeps_indentation: is_makefile || has_extension(path, INDENTED),
            keeps_words: is_makefile || path.ends_with("Dockerfile") || has_extension(path, WORDED),
            keeps_carriage_return: has_extension(path, "sh bash"),
        }
    }

    /// False where a formatter may break a line anywhere.
    pub fn keeps_line_breaks(self) -> bool {
        self.keeps_indentation || self.keeps_words
    }

    /// The line without its meaningless white space. Empty for a blank line.
    pub fn significant(self, line: &str) -> String {
        let text = line.trim();
        let mut kept = String::with_capacity(line.len());
        if self.keeps_indentation && !text.is_empty() {
            kept += &line[..line.len() - line.trim_start().len()];
        }
        let (mut quote, mut follows_space) = (None, false);
        for (at, letter) in text.char_indices() {
            if letter.is_whitespace() && quote.is_none() {
                follows_space = true;
                continue;
            }
            if std::mem::take(&mut follows_space) && self.keeps_words {
                kept.push(' ');
            }
            kept.push(letter);
            quote = match quote {
                Some(open) => (open != letter).then_some(open),
                // A mark that is never closed is an apostrophe or a lifetime.
                None => (matches!(letter, '"' | '\'' | '`') && text[at + 1..].contains(letter)).then_some(letter),
            };
        }
        if self.keeps_carriage_return && line.ends_with('\r') {
            kept.push('\r');
        }
        kept
    }
}
