//! Serves the code that reviewers ask for, from the reviewed commit. It calls no model.

mod archives;
mod fetch;
mod trees;
mod worker;

pub use archives::Archives;
pub use trees::{NoRepository, Trees, serve};
pub use worker::Lookup;
