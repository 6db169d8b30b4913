//! The files that a review's look-ups are served from. They are listed only when a reviewer first asks.

use std::sync::Arc;

use async_trait::async_trait;
use gavel_change::Change;
use gavel_dispatch::GitHubSource;
use gavel_local::Git;
use gavel_lookup::{Archives, NoRepository, Trees};
use gavel_pipeline::Failure;
use gavel_plan::Source;
use gavel_records::Run;
use gavel_tree::Tree;
use tokio::sync::OnceCell;

/// A change with the repository around it.
pub trait Reviewable: Source + 'static {
    fn trees(&self) -> Arc<dyn Trees>;
}

impl Reviewable for GitHubSource {
    fn trees(&self) -> Arc<dyn Trees> {
        Arc::new(Archives::new(self.repo.client()))
    }
}

#[derive(Clone)]
pub enum Files {
    /// Holds the reason.
    Missing(&'static str),
    InGit(Arc<LazyTree>),
}

type Opener = Arc<dyn Fn() -> Result<Arc<Tree>, Failure> + Send + Sync>;

pub struct LazyTree {
    open: Opener,
    tree: OnceCell<Arc<Tree>>,
}

impl Files {
    pub const BARE_DIFF: Self = Files::Missing("the diff came without its repository");

    pub fn commit(git: &Git, commit: &str) -> Self {
        let (git, commit) = (git.clone(), commit.to_owned());
        Self::lazily(move || git.files(&commit).map(Arc::new))
    }

    /// The commit `base` with the change laid over it.
    pub fn after(git: &Git, base: &str, change: &Change) -> Self {
        let (git, base, change) = (git.clone(), base.to_owned(), change.clone());
        Self::lazily(move || git.files_after(&base, &change).map(Arc::new))
    }

    /// A checkout whose files can't be listed leaves the diff to be reviewed alone.
    pub fn for_diff(git: Option<&Git>, change: &Change) -> Self {
        match git.map(|git| git.files_for_diff(change)) {
            None => Self::BARE_DIFF,
            Some(Ok(None)) => Files::Missing("the diff does not apply to this checkout"),
            Some(Ok(Some(tree))) => {
                let tree = Arc::new(tree);
                Self::lazily(move || Ok(tree.clone()))
            }
            Some(Err(_)) => Files::Missing("the files of this checkout can't be listed"),
        }
    }

    pub fn trees(&self) -> Arc<dyn Trees> {
        match self {
            Files::Missing(why) => Arc::new(NoRepository((*why).into())),
            Files::InGit(tree) => tree.clone(),
        }
    }

    pub(super) fn lazily(open: impl Fn() -> Result<Arc<Tree>, Failure> + Send + Sync + 'static) -> Self {
        Files::InGit(Arc::new(LazyTree { open: Arc::new(open), tree: OnceCell::new() }))
    }
}

#[async_trait]
impl Trees for LazyTree {
    async fn of(&self, _run: &Run) -> Result<Arc<Tree>, Failure> {
        let open = self.open.clone();
        let opened = || async {
            let opened = tokio::task::spawn_blocking(move || open()).await;
            opened.map_err(|error| Failure::permanent("the files could not be listed").caused_by(error))?
        };
        self.tree.get_or_try_init(opened).await.cloned()
    }
}
