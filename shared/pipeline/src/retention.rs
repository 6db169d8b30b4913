//! How long the store keeps an item.

use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Retention {
    /// Source text and work in progress: 30 days.
    Source,
    /// Verdicts, findings, audits and usage: 400 days.
    Record,
}

impl Retention {
    pub fn span(self) -> Duration {
        Duration::from_hours(match self {
            Retention::Source => 30 * 24,
            Retention::Record => 400 * 24,
        })
    }

    /// A payload is kept this much longer, so that it outlives the records that are then written to refer to it.
    pub(crate) fn margin(self) -> Duration {
        Duration::from_hours(match self {
            Retention::Source => 1,
            Retention::Record => 24,
        })
    }
}
