//! Diffs, anchors and shards.
