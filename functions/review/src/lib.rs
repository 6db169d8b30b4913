//! Asks one reviewer about one shard.
