//! The real providers against the scripted model, on loopback.

#[cfg(unix)]
mod agents;
mod answers;
mod failures;
mod keys;
mod script;
mod world;
