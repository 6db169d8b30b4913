//! The real binary, against the scripted model and the fake GitHub on loopback.

// Helpers outside `#[test]` functions fail a test by panicking too.
#![allow(clippy::unwrap_used)]

mod answers;
mod bases;
mod corpus;
mod credentials;
mod decide;
mod diffs;
mod dispute;
mod doctor;
mod dry_run;
mod eval;
mod eval_withheld;
mod fast_track;
mod history;
mod intent;
mod interruptions;
mod look_ups;
mod memory;
mod operator;
mod posting;
mod prompt_size;
mod prompts;
mod providers;
mod pulls;
mod reading;
mod recipes;
mod selections;
mod serve;
mod setup;
mod showing;
mod stack;
mod standards;
mod surroundings;
mod trial;
mod waivers;
mod withheld;
mod worktree;
mod world;
