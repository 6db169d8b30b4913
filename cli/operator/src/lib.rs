//! Sets up, checks and commands a deployed stack, with the operator's own AWS credentials.
//!
//! Nothing here prints a key or writes one to disk, and every command is safe to run again.

mod backfill;
mod doctor;
mod order;
mod redrive;
mod setup;
mod stack;

pub use backfill::{Backfill, Waiting};
pub use doctor::{Check, Checkup, check_local_models};
pub use order::Answer;
pub use redrive::Redriven;
pub use setup::{SetUp, Setup};
pub use stack::Stack;

/// Tells the person at the terminal what is happening, a line at a time.
pub type Tell<'a> = &'a (dyn Fn(&str) + Sync);
