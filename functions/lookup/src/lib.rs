//! Serves the code that reviewers ask for, from the reviewed commit. It calls no model.

mod trees;
mod worker;

pub use trees::{NoRepository, Trees};
pub use worker::Lookup;
