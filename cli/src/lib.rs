//! A merge gate for GitHub pull requests: models report findings, code computes the verdict.
