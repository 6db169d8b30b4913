//! The part of a tree that a policy lets a model see, and the paths that a model asks for in it.

use std::ops::Bound;

use gavel_verdict::PathGlobs;

use crate::tree::{Entry, Tree, is_inside};

const MAX_PATH_BYTES: usize = 1000;
const SUGGESTIONS: usize = 5;

pub(crate) struct View<'a> {
    pub tree: &'a Tree,
    pub exempt: &'a PathGlobs,
}

pub(crate) type File<'a> = (&'a str, &'a Entry);

impl<'a> View<'a> {
    /// The path as the tree would spell it, where the root is empty. An error is a note for the model.
    pub fn path(&self, asked: &str) -> Result<String, String> {
        let path = if self.tree.entries.contains_key(asked) { asked.into() } else { asked.trim().replace('\\', "/") };
        let path = path.trim_start_matches("./").trim_end_matches('/');
        if matches!(path, "" | ".") {
            Ok(String::new())
        } else if path.len() > MAX_PATH_BYTES || !is_inside(path) {
            Err("Not served. A path starts at the repository's root, with no leading `/`, `..` or `.git`.".into())
        } else if self.exempt.matches(path) {
            Err("Not served: the policy exempts this path from review.".into())
        } else {
            Ok(path.into())
        }
    }

    pub fn file(&self, path: &str) -> Option<File<'a>> {
        self.tree.entries.get_key_value(path).map(|(path, entry)| (path.as_str(), entry))
    }

    /// The files at any depth in a directory, in path order.
    pub fn below(&self, directory: &str) -> impl Iterator<Item = File<'a>> + use<'a> {
        let (prefix, exempt) =
            (if directory.is_empty() { String::new() } else { format!("{directory}/") }, self.exempt);
        let from = self.tree.entries.range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded));
        let inside = from.take_while(move |(path, _)| path.starts_with(&prefix));
        inside.map(|(path, entry)| (path.as_str(), entry)).filter(|(path, _)| !exempt.matches(path))
    }

    /// The file or directory of that name, or else what it matches as a pattern of `.gitignore`.
    pub fn matching(&self, asked: &str) -> Result<Vec<File<'a>>, String> {
        let path = &self.path(asked)?;
        let mut files: Vec<_> = self.file(path).into_iter().chain(self.below(path)).collect();
        if files.is_empty() {
            let glob = PathGlobs::try_from(vec![path.to_owned()]).map_err(|_| "The path is not a valid glob.")?;
            files.extend(self.below("").filter(|(path, _)| glob.matches(path)));
        }
        if files.is_empty() { Err(self.not_found(path)) } else { Ok(files) }
    }

    /// Says that nothing is at `path`, and what may have been meant.
    pub fn not_found(&self, path: &str) -> String {
        let mut parents = path.rmatch_indices('/').map(|(at, _)| &path[..at]);
        if let Some((parent, _)) = parents.clone().find_map(|parent| self.file(parent)) {
            return format!("Not found: {parent} is a file, a link or a submodule, and nothing in it is served.");
        }
        let mut similar: Vec<_> = self
            .below("")
            .map(|(other, _)| other)
            .filter(|other| stem(other).eq_ignore_ascii_case(stem(path)))
            .collect();
        similar.sort_by_key(|other| usize::MAX - shared_bytes(other, path));
        similar.truncate(SUGGESTIONS);
        if !similar.is_empty() {
            return format!("Not found in this commit. Files with a similar name: {}", similar.join(", "));
        }
        match parents.find(|parent| self.below(parent).next().is_some()) {
            Some(parent) => format!("Not found in this commit. The nearest directory is {parent}/"),
            None => "Not found in this commit.".into(),
        }
    }
}

fn stem(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.split('.').find(|part| !part.is_empty()).unwrap_or(name)
}

/// How much two paths have in common at their start and at their end.
fn shared_bytes(a: &str, b: &str) -> usize {
    let same = |(a, b): &(u8, u8)| a == b;
    a.bytes().zip(b.bytes()).take_while(same).count() + a.bytes().rev().zip(b.bytes().rev()).take_while(same).count()
}
