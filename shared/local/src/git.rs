//! A local repository, read through git's plumbing and never written to.

mod change;
mod disk;
mod estimate;
mod files;
mod listing;
mod objects;
mod process;
mod repository;
mod scratch;
mod tree;
mod untracked;
mod working_tree;

use gavel_change::Change;
use gavel_pipeline::Failure;

use self::change::{RENAMES, read};
use self::listing::list;
use self::objects::Objects;
pub use self::repository::{Branch, Git};
pub use self::tree::Tree;
pub use self::working_tree::WorkingTree;

impl Git {
    /// From `base` to `head`, or with no head to the working tree.
    pub fn change(&self, base: &str, head: Option<&str>) -> Result<Change, Failure> {
        let Some(head) = head else { return Ok(self.working_tree(base)?.change) };
        let (base, head) = (self.resolve(base)?, self.resolve(head)?);
        let listed = list(self.git(), "diff-tree", &[RENAMES[0], RENAMES[1], &base, &head])?;
        read(listed, &mut Objects::open(self.git())?)
    }
}
