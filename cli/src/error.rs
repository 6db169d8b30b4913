//! An error says what failed, then what to do about it, and ends the command with exit code 2.

use std::fmt;
use std::process::ExitCode;

use crate::output::{self, Page, Tone};

const COULD_NOT: u8 = 2;

#[derive(Debug, thiserror::Error)]
#[error("{problem}")]
struct Hinted {
    problem: String,
    hint: String,
}

/// Ctrl-C stopped a review.
#[derive(Debug, thiserror::Error)]
#[error("the review was interrupted; the answers that had come are kept")]
pub struct Interrupted;

impl Interrupted {
    /// What a shell reports for a program that Ctrl-C has ended.
    pub const EXIT_CODE: u8 = 130;
}

/// An error that is followed by the reader's next step.
pub fn hinted(problem: impl fmt::Display, hint: impl Into<String>) -> anyhow::Error {
    Hinted { problem: problem.to_string(), hint: hint.into() }.into()
}

pub fn show(error: &anyhow::Error) -> ExitCode {
    let mut message = error.to_string();
    for cause in error.chain().skip(1).map(ToString::to_string) {
        if !message.contains(&cause) {
            message = format!("{message}: {cause}");
        }
    }
    let mut page = Page::for_stderr();
    page.labelled(Tone::Bad, "error:", gavel_redact::mask(&message));
    if let Some(Hinted { hint, .. }) = error.downcast_ref() {
        page.labelled(Tone::Strong, " hint:", hint);
    }
    output::to_stderr(&page);
    ExitCode::from(if error.is::<Interrupted>() { Interrupted::EXIT_CODE } else { COULD_NOT })
}
