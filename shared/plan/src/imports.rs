//! Follows the `@path` lines by which a `CLAUDE.md` brings in other files.

use std::collections::BTreeSet;

use gavel_ask::AuthorityDoc;
use gavel_change::is_prose;

/// Claude Code follows imports this deep.
const MAX_HOPS: usize = 5;

/// The paths that are still to be read, for one doc and all that it imports.
#[derive(Default)]
pub(crate) struct Imports {
    seen: BTreeSet<String>,
    waiting: Vec<(String, usize)>,
    /// How many imports led to the doc that is being read.
    hops: usize,
}

pub(crate) fn can_import(path: &str) -> bool {
    path.rsplit('/').next() == Some("CLAUDE.md")
}

impl Imports {
    pub fn of(doc: &AuthorityDoc) -> Self {
        let mut imports = Self { seen: [doc.path.clone()].into(), ..Self::default() };
        imports.follow(doc);
        imports
    }

    /// The next imported path. There may be no such file, since a mention of `@someone` looks the same.
    pub fn next_path(&mut self) -> Option<String> {
        let (path, hops) = (!self.waiting.is_empty()).then(|| self.waiting.remove(0))?;
        self.hops = hops;
        Some(path)
    }

    /// Queues the imports of `doc`, which is the file at the path that `next_path` last returned.
    pub fn follow(&mut self, doc: &AuthorityDoc) {
        if self.hops < MAX_HOPS && is_prose(&doc.path) {
            let paths = doc.imports().into_iter().filter_map(|written| relative_to(&doc.path, &written));
            self.waiting.extend(paths.filter(|path| self.seen.insert(path.clone())).map(|path| (path, self.hops + 1)));
        }
    }
}

/// The path that `text` means in the file at `from`. `None` if it leaves the repository.
pub(crate) fn relative_to(from: &str, text: &str) -> Option<String> {
    let mut parts: Vec<&str> = from.split('/').collect();
    for step in std::iter::once("..").chain(text.split('/')) {
        match step {
            "." | "" => {}
            ".." => _ = parts.pop()?,
            name => parts.push(name),
        }
    }
    (!text.starts_with('/')).then(|| parts.join("/"))
}
