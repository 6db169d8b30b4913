//! Reads and searches one commit, and serves nothing that is outside it.
//!
//! A path is only ever looked up in the commit's listing, and content is found by its blob id. No path from a model, a
//! diff or an archive reaches the file system.

mod archive;
mod changed;
mod declarations;
mod excerpt;
mod lines;
mod list;
mod pack;
mod rank;
mod read;
mod search;
mod selection;
mod serve;
mod tree;
mod view;

pub use archive::blob_id;
pub use excerpt::size;
pub use pack::Pack;
pub use tree::{MAX_TREE_BYTES, MAX_TREE_FILES, Tree};
