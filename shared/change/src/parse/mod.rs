mod hunks;
mod reader;

pub use hunks::parse_hunks;
pub use reader::DiffError;
