//! Reads a stored run for showing. Everything that it returns has its credentials masked.

mod appeals;
mod masking;
mod run_status;
mod transcript;

pub use appeals::{AppealTranscript, appeal_transcripts};
pub use masking::{masked, masked_with};
pub use run_status::RunStatus;
pub use transcript::{TranscriptEntry, transcript};
