//! The minter against the fake GitHub, in process.

mod calls;
mod minting;
mod redelivery;
mod rotation;
mod world;
