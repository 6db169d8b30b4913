//! Recomputes the verdict and makes GitHub match it.
