//! A fake GitHub and a scripted model.

pub mod github;
pub mod model;
