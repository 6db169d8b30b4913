//! Whole-system tests.

mod reading;
mod stores;
mod client;
mod verdicts;
mod deliveries;
mod isolation;
mod models;
mod policies;
mod posting;
mod recovery;
mod sample_events;
mod whole_change;
