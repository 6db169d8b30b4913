//! The verdict crate, through its public API.
#![allow(clippy::unwrap_used)]

mod answers;
mod appeals;
mod build;
mod cases;
mod docs;
mod fast_track;
mod people;
mod policy;
mod properties;
mod reference;
mod report;
mod rules;
mod statuses;
mod verdicts;
mod votes;
