//! Commits in memory.

use std::collections::BTreeSet;

use super::code::{Tree, merged};

/// A commit is its index. Its parents come before it.
#[derive(Clone, Default)]
pub struct Commits(Vec<(Vec<usize>, Tree)>);

impl Commits {
    pub fn add(&mut self, parents: &[usize], tree: Tree) -> usize {
        self.0.push((parents.to_vec(), tree));
        self.0.len() - 1
    }

    pub fn tree(&self, commit: usize) -> Tree {
        self.0[commit].1
    }

    pub fn parent(&self, commit: usize) -> Option<usize> {
        self.0[commit].0.first().copied()
    }

    /// With the commit itself.
    pub fn ancestors(&self, commit: usize) -> BTreeSet<usize> {
        let mut found = BTreeSet::from([commit]);
        for commit in (0..=commit).rev() {
            if found.contains(&commit) {
                found.extend(&self.0[commit].0);
            }
        }
        found
    }

    pub fn merge_base(&self, a: usize, b: usize) -> usize {
        *(&self.ancestors(a) & &self.ancestors(b)).last().expect("a shared root")
    }

    /// The tree of a merge of the two.
    pub fn merge(&self, ours: usize, theirs: usize) -> Tree {
        merged(&self.tree(self.merge_base(ours, theirs)), &self.tree(ours), &self.tree(theirs))
    }
}
