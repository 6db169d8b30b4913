//! A fake GitHub and a scripted model.

pub mod model;
