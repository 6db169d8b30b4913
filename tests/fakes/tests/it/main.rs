//! The fakes themselves.

#![allow(clippy::unwrap_used)]

mod github;
mod program;
