//! Why a person's command was not carried out.

use gavel_pipeline::Failure;

#[derive(Debug)]
pub enum NotDone {
    /// Holds the reason, which is sent to the person as the answer.
    Refused(String),
    Failed(Failure),
}

impl NotDone {
    pub fn refused<T>(why: impl Into<String>) -> Result<T, Self> {
        Err(Self::Refused(why.into()))
    }

    /// Sets a refusal, which is an answer, apart from a failure, which is not.
    pub fn answer<T>(done: Result<T, Self>) -> Result<Result<T, String>, Failure> {
        match done {
            Ok(done) => Ok(Ok(done)),
            Err(Self::Refused(why)) => Ok(Err(why)),
            Err(Self::Failed(failure)) => Err(failure),
        }
    }
}

impl From<Failure> for NotDone {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}
