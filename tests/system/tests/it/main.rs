//! Whole-system tests.

mod client;
mod credentials;
mod deliveries;
mod isolation;
mod layout;
mod lookup_stage;
mod model_failures;
mod models;
mod overload;
mod policies;
mod posting;
mod reading;
mod received;
mod recovery;
mod retention;
mod sample_events;
mod showing;
mod stalls;
mod suggestions;
mod verdicts;
mod whole_change;
