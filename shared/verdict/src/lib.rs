//! Findings, policy and the decision.
