//! `gavel serve`, as a process. The scenes in tests/stack/ play the gate's whole life on it.
#![cfg(unix)]

mod port;
mod restarts;
mod server;
mod starting;
mod working;
