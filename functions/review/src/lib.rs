//! Asks one reviewer about one shard, with look-ups and at most one repair, and stores what it said. It holds no GitHub token.

mod claim;
mod diagnose;
mod judge;
mod observe;
mod opinion;
mod remember;
mod review;
mod worker;

pub use review::Review;
