//! A local repository, read through git's plumbing and never written to.

mod ancestry;
mod change;
mod default_branch;
mod disk;
mod estimate;
mod files;
mod history;
mod listing;
mod objects;
mod process;
mod repository;
mod scratch;
mod selection;
mod tree;
mod untracked;
mod working_tree;

use gavel_change::Change;
use gavel_pipeline::Failure;

pub use self::default_branch::Branch;
pub use self::history::Commit;
pub use self::repository::Git;
pub use self::tree::Tree;
pub use self::working_tree::WorkingTree;

impl Git {
    /// From `base` to `head`, or with no head to the working tree.
    pub fn change(&self, base: &str, head: Option<&str>) -> Result<Change, Failure> {
        match head {
            Some(head) => self.between(base, head, &[]),
            None => Ok(self.working_tree(base)?.change),
        }
    }
}
