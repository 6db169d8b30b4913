//! Computes the verdict and drafts the summary.
