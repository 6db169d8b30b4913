//! Mints narrowed installation tokens.
