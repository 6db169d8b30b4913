//! Reads and searches one commit, and serves nothing that is outside it.
