//! Look-ups in trees that are built in memory.

mod archives;
mod look_ups;
mod world;
