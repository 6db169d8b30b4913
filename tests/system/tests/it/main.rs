//! Whole-system tests.

mod stores;
