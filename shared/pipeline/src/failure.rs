//! The error type of every stage. A [`Failure`] means that Gavel could not finish; a blocked pull request is a verdict.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use gavel_redact::mask;

/// Tells apart the failures that a caller treats in a way of their own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    /// The account is not one that the operator has listed.
    Unserved,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recovery {
    /// Something outside failed. Come back after the wait that it asked for, or with backoff.
    Retry(Option<Duration>),
    /// Nothing is wrong: another worker has the task, or its time has not come.
    Wait(Duration),
    /// Asking again would fail again.
    Permanent,
}

#[derive(Clone, Debug, derive_more::PartialEq, derive_more::Eq, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub recovery: Recovery,
    #[partial_eq(skip)]
    pub kind: FailureKind,
    /// Shown on the check and logged, so it says what failed and holds no source text.
    pub message: String,
    /// What an outside service said, masked. It may quote source, so it is neither shown on the check nor logged.
    pub detail: Option<String>,
    #[source]
    #[partial_eq(skip)]
    cause: Option<Arc<dyn Error + Send + Sync>>,
}

impl Failure {
    pub fn new(recovery: Recovery, message: impl AsRef<str>) -> Self {
        let message = mask(message.as_ref()).into_owned();
        Self { recovery, kind: FailureKind::Other, message, detail: None, cause: None }
    }

    pub fn retry(message: impl AsRef<str>) -> Self {
        Self::new(Recovery::Retry(None), message)
    }

    pub fn retry_after(wait: Duration, message: impl AsRef<str>) -> Self {
        Self::new(Recovery::Retry(Some(wait)), message)
    }

    pub fn wait(wait: Duration, message: impl AsRef<str>) -> Self {
        Self::new(Recovery::Wait(wait), message)
    }

    pub fn permanent(message: impl AsRef<str>) -> Self {
        Self::new(Recovery::Permanent, message)
    }

    pub fn unserved(owner: &str) -> Self {
        let message = format!("this Gavel does not serve {owner}: it is not in GAVEL_ALLOWED_OWNERS");
        Self { kind: FailureKind::Unserved, ..Self::permanent(message) }
    }

    #[must_use]
    pub fn of_kind(self, kind: FailureKind) -> Self {
        Self { kind, ..self }
    }

    #[must_use]
    pub fn caused_by(self, cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self { cause: Some(cause.into().into()), ..self }
    }

    #[must_use]
    pub fn with_detail(self, detail: &str) -> Self {
        Self { detail: Some(mask(detail).into_owned()).filter(|detail| !detail.is_empty()), ..self }
    }

    /// The message with its detail, for someone who may read the source.
    pub fn in_full(&self) -> String {
        match &self.detail {
            Some(detail) => format!("{}. It said: {detail}", self.message),
            None => self.message.clone(),
        }
    }

    pub fn is_permanent(&self) -> bool {
        self.recovery == Recovery::Permanent
    }
}
