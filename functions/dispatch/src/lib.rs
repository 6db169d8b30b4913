//! Turns events into facts and plans runs.
