//! Mints narrowed installation tokens.
//!
//! An App's key and JWT never leave this function. A token covers one repository of an allowed owner, with the
//! permissions of one job, and each deployment answers only the calls of its own grant.

mod apps;
mod describe;
mod minter;
mod owners;

pub use apps::AppSecrets;
pub use minter::Minter;
pub use owners::AllowedOwners;
