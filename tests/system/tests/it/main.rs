//! Whole-system tests.

mod reading;
mod stores;
mod client;
mod verdicts;
