//! Joins a run's answers into facts.
