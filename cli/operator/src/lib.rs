//! Sets up, checks and commands a gate: a deployed stack, with the operator's own AWS credentials, or a server, through
//! its directory. Each command is written once, over `Host`.
//!
//! Nothing here prints a key, and every command is safe to run again.

mod backfill;
mod doctor;
mod gate;
mod host;
mod hosts {
    pub mod server;
    pub mod stack;
}
mod moving;
mod order;
mod redrive;
mod setup;
mod stack;

pub use backfill::{Backfill, Waiting};
pub use doctor::{Check, Checkup, check_local_models};
pub use gate::Gate;
pub use moving::{Moved, move_to_stack};
pub use order::Answer;
pub use redrive::Redriven;
pub use setup::{Rotation, SetUp, Setup};
use stack::Stack;

/// Tells the person at the terminal what is happening, a line at a time.
pub type Tell<'a> = &'a (dyn Fn(&str) + Sync);
