//! Diffs, anchors and shards, without I/O. Nothing in a change but media is dropped on its way to a reviewer.

mod apply;
mod attributes;
mod change;
mod comments;
mod compare;
mod credential_files;
mod digest;
mod embedded;
mod header;
mod kinds;
mod limits;
mod locate;
mod lock_files;
mod media;
mod parse;
mod pieces;
mod rows;
mod search;
mod series;
mod shard;
mod size;
mod surroundings;
mod text;
mod tree;

pub use attributes::Attributes;
pub use change::{
    Change, Content, FileChange, FileStatus, Hunk, LeftOut, Line, LineKind, PLAIN_MODE, SUBMODULE_MODE, SYMLINK_MODE,
    Side,
};
pub use comments::{is_prose, without_comment};
pub use credential_files::{holds_credentials, is_named_as_credentials};
pub use kinds::{becomes_code, has_extension, is_light};
pub use limits::{MAX_FILE_BYTES, MAX_FILES, MAX_LINES, OverLimit};
pub use locate::{Location, Locator, has_row_prefix, squash};
pub use lock_files::is_lock_file;
pub use parse::{DiffError, parse_hunks};
pub use pieces::Piece;
pub use rows::{Row, Rows};
pub use series::EditNumber;
pub use shard::{is_test, shard};
pub use size::Size;
pub use text::{has_escaped_bytes, to_text};
pub use tree::TreeEntry;
