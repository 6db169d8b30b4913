//! Faults that a test plans. Each strikes a set number of matching calls, in the order that they were planned.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;

use super::state::State;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Fault {
    /// The call does nothing and gets this reply.
    Reply {
        status: u16,
        #[serde(default)]
        message: String,
        #[serde(default)]
        headers: BTreeMap<String, String>,
    },
    /// The call does its work and then answers 502.
    LandedButFailed,
    /// A new review is saved as pending, and the call answers 502.
    LeftPending,
    /// A list of reviews lacks the newest.
    OmitNewestReview,
    /// A pull request shows the head that it had before the last push. Only such a read is struck.
    StaleHead,
    /// A call over HTTP waits this many milliseconds. It does nothing if its client has gone by then.
    Slow(u64),
}

impl Fault {
    pub fn status(status: u16) -> Self {
        Self::Reply { status, message: "A planned failure".into(), headers: BTreeMap::new() }
    }

    /// A secondary rate limit. GitHub's `status` is 403 or 429.
    pub fn throttled(status: u16, retry_after_seconds: u64) -> Self {
        let headers = [("retry-after".into(), retry_after_seconds.to_string())].into();
        Self::Reply { status, message: "You have exceeded a secondary rate limit.".into(), headers }
    }

    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        if let Self::Reply { headers, .. } = &mut self {
            headers.insert(name.into(), value.to_string());
        }
        self
    }

    fn can_strike(&self, path: &str) -> bool {
        match self {
            Self::OmitNewestReview | Self::LeftPending => path.ends_with("/reviews"),
            Self::StaleHead => path.rsplit('/').nth(1) == Some("pulls"),
            Self::Slow(_) => false,
            _ => true,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Planned {
    /// `*` is any.
    pub method: String,
    /// A part of the path and query.
    pub path: String,
    pub times: usize,
    pub fault: Fault,
}

impl State {
    pub fn take_fault(&mut self, method: &str, target: &str) -> Option<Fault> {
        let path = target.split('?').next().unwrap_or_default();
        self.take_if(method, target, |fault| fault.can_strike(path))
    }

    pub fn take_delay(&mut self, method: &str, target: &str) -> Option<Duration> {
        match self.take_if(method, target, |fault| matches!(fault, Fault::Slow(_)))? {
            Fault::Slow(milliseconds) => Some(Duration::from_millis(milliseconds)),
            _ => None,
        }
    }

    fn take_if(&mut self, method: &str, target: &str, fits: impl Fn(&Fault) -> bool) -> Option<Fault> {
        self.faults.retain(|planned| planned.times > 0);
        let planned = self.faults.iter_mut().find(|planned| {
            ["*", method].contains(&planned.method.as_str()) && target.contains(&planned.path) && fits(&planned.fault)
        })?;
        planned.times -= 1;
        Some(planned.fault.clone())
    }
}
