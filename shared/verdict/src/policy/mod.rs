//! A repository's policy. It has no field for an endpoint, a key or a command, and an unknown key is an error.

mod globs;
mod read;
mod rules;
mod settings;

pub use globs::{BranchGlobs, PathGlobs};
pub use read::PolicyError;
pub use settings::{
    Drafts, Effort, EmptyObjection, FastTrackEntry, FindingsAs, Floors, Forks, Mode, POLICY_PATH, Policy, Reviewer,
    Risk, Role, Rule, SelfApproval,
};
