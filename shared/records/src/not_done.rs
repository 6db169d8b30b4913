//! Why a person's command was not carried out.

use gavel_pipeline::Failure;

#[derive(Debug)]
pub enum NotDone {
    /// Holds the reason, which is their answer.
    Refused(String),
    Failed(Failure),
}

impl NotDone {
    pub fn refused<T>(why: impl Into<String>) -> Result<T, Self> {
        Err(Self::Refused(why.into()))
    }
}

impl From<Failure> for NotDone {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}
