//! A clock that stands still until it is moved, and never goes back.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use gavel_pipeline::{Clock, Time};

pub struct TestClock(AtomicU64);

impl Default for TestClock {
    /// 2027-01-15, at 08:00 UTC.
    fn default() -> Self {
        Self(AtomicU64::new(1_800_000_000_000))
    }
}

impl TestClock {
    pub fn advance(&self, span: Duration) {
        self.reach(self.now() + span);
    }

    pub fn reach(&self, time: Time) {
        self.0.fetch_max(time.0, Relaxed);
    }
}

impl Clock for TestClock {
    fn now(&self) -> Time {
        Time(self.0.load(Relaxed))
    }
}
