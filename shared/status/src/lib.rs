//! Reads a stored run for showing. Everything that it returns has its credentials masked.

mod appeals;
mod run_status;
mod transcript;

pub use appeals::{AppealTranscript, appeal_transcripts};
pub use run_status::{RunStatus, masked};
pub use transcript::{TranscriptEntry, transcript};
