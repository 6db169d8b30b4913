//! A cursor over the lines of a diff, which knows where it is when something is wrong.

/// Why a diff was refused. It never quotes the diff.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct DiffError {
    /// Counted from 1.
    pub line: usize,
    pub cause: &'static str,
}

pub(super) struct Reader<'a> {
    lines: Vec<&'a str>,
    position: usize,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { lines: text.split_terminator('\n').collect(), position: 0 }
    }

    pub fn peek(&self) -> Option<&'a str> {
        self.ahead(0)
    }

    pub fn ahead(&self, distance: usize) -> Option<&'a str> {
        self.lines.get(self.position + distance).copied()
    }

    pub fn at(&self, prefix: &str) -> bool {
        self.peek().is_some_and(|line| line.starts_with(prefix))
    }

    pub fn advance(&mut self) {
        self.position += 1;
    }

    /// Consumes the current line if it has this prefix, and returns the rest of it.
    pub fn take(&mut self, prefix: &str) -> Option<&'a str> {
        let rest = self.peek()?.strip_prefix(prefix)?;
        self.advance();
        Some(rest.trim_end_matches('\r'))
    }

    /// Whether the `---` and `+++` lines of a file start at this distance.
    pub fn names_ahead(&self, distance: usize) -> bool {
        let has = |distance, prefix| self.ahead(distance).is_some_and(|line| line.starts_with(prefix));
        has(distance, "--- ") && has(distance + 1, "+++ ")
    }

    /// Blames the current line, or the last one at the end of the input.
    pub fn error(&self, cause: &'static str) -> DiffError {
        DiffError { line: (self.position + 1).min(self.lines.len()), cause }
    }
}
