//! Tests of the local backing. What both stores must do is among the whole-system tests.

mod git;
mod look_ups;
mod queue;
mod sqlite;
