//! Diffs, anchors and shards, without I/O. Nothing in a change is dropped or cut on its way to a reviewer.

mod change;
mod compare;
mod media;
mod parse;

pub use change::{Change, Content, FileChange, FileStatus, Hunk, Line, LineKind, SUBMODULE_MODE, SYMLINK_MODE, Side};
pub use parse::{DiffError, parse_hunks};
