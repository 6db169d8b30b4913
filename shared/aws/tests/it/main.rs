//! The real SDK clients against scripted replies, for the faults that an emulator never produces.

mod batch;
mod scripted;
mod services;
