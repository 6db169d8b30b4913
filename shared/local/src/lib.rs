//! The SQLite store and the in-process queue.
