//! Keeps the last few repositories that were fetched from GitHub, each apart from every other.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use async_trait::async_trait;
use gavel_app::{Grant, Persona};
use gavel_github::GitHub;
use gavel_pipeline::{Failure, Repository};
use gavel_records::Run;
use gavel_tree::{MAX_TREE_BYTES, MAX_TREE_FILES, Pack, Tree};
use tokio::sync::Mutex;

use crate::Trees;
use crate::fetch::Fetch;

/// Bounds memory, as each holds a listing.
const MAX_REPOSITORIES: usize = 4;
/// What is kept may take this much disk before a tree is added. `infra/lib/plan.ts` has room for both.
const MAX_KEPT_BYTES: u64 = MAX_TREE_BYTES;

pub struct Archives {
    github: GitHub,
    /// The most recently used is last.
    kept: Mutex<VecDeque<Kept>>,
}

struct Kept {
    repository: Repository,
    /// Blobs of all the commits that were served, so a push costs only the files that it changed.
    pack: Arc<Pack>,
    /// The blobs that no archive had. They are no reason to download another.
    unarchived: HashSet<String>,
    /// The last head, with its tree or the limit that it is past.
    latest: Option<(String, Result<Arc<Tree>, Failure>)>,
}

impl Archives {
    pub fn new(github: GitHub) -> Self {
        Self { github, kept: Mutex::default() }
    }

    /// The files of `head`. All that is fetched is fetched here, so no look-up has a part in any request.
    pub async fn tree(&self, repository: &Repository, merge_base: &str, head: &str) -> Result<Arc<Tree>, Failure> {
        let mut all = self.kept.lock().await;
        let found = all.iter().position(|kept| kept.repository == *repository).and_then(|at| all.remove(at));
        all.push_back(found.map_or_else(|| Kept::new(repository), Ok)?);
        if let Some((_, tree)) = all.back().and_then(|kept| kept.latest.as_ref()).filter(|(kept, _)| kept == head) {
            return tree.clone();
        }
        while all.len() > MAX_REPOSITORIES || all.iter().map(|kept| kept.pack.bytes()).sum::<u64>() > MAX_KEPT_BYTES {
            all.pop_front();
        }
        if all.is_empty() {
            all.push_back(Kept::new(repository)?);
        }
        let Kept { pack, unarchived, latest, .. } = all.back_mut().expect("this repository is kept");
        *latest = None;

        let repo = self.github.repo(repository, Persona::Gatekeeper, Grant::Read);
        let listing = repo.tree_within(head, MAX_TREE_FILES).await?;
        let listing = listing.ok_or_else(|| Failure::permanent(format!("GitHub does not have the commit {head}")))?;
        let tree = Tree::new(listing, pack.clone()).map(Arc::new);
        if let Ok(tree) = &tree {
            Fetch { repo: &repo, tree, pack, merge_base, head }.fill(unarchived).await?;
        }
        *latest = Some((head.to_owned(), tree.clone()));
        tree
    }
}

impl Kept {
    fn new(repository: &Repository) -> Result<Self, Failure> {
        Ok(Self { repository: repository.clone(), pack: Pack::new()?.into(), unarchived: HashSet::new(), latest: None })
    }
}

#[async_trait]
impl Trees for Archives {
    async fn of(&self, run: &Run) -> Result<Arc<Tree>, Failure> {
        self.tree(&run.target.repository, &run.base, &run.head).await
    }
}
