//! Finds lost deliveries and stalled runs.
