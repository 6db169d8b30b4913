//! The repositories that look-ups read. `Archives` fetches one tree at a time, which suits a function that serves one
//! order at a time. Here each repository has its own, so that a slow download holds up no other.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use gavel_github::GitHub;
use gavel_lookup::{Archives, Trees};
use gavel_pipeline::Failure;
use gavel_records::Run;
use gavel_tree::Tree;
use parking_lot::Mutex;

const MAX_REPOSITORIES: usize = 8;
const KEPT_FOR: Duration = Duration::from_hours(1);

pub(crate) struct Repositories {
    github: GitHub,
    /// The most recently used is last.
    kept: Mutex<VecDeque<Kept>>,
}

struct Kept {
    repository: u64,
    archives: Arc<Archives>,
    used: Instant,
}

impl Repositories {
    pub fn new(github: GitHub) -> Self {
        Self { github, kept: Mutex::default() }
    }

    pub fn forget_unused(&self) {
        self.kept.lock().retain(|kept| kept.used.elapsed() < KEPT_FOR);
    }

    fn archives(&self, repository: u64) -> Arc<Archives> {
        let mut all = self.kept.lock();
        let found = all.iter().position(|kept| kept.repository == repository).and_then(|at| all.remove(at));
        let archives = found.map_or_else(|| Arc::new(Archives::new(self.github.clone())), |kept| kept.archives);
        if all.len() == MAX_REPOSITORIES {
            all.pop_front();
        }
        all.push_back(Kept { repository, archives: archives.clone(), used: Instant::now() });
        archives
    }
}

#[async_trait]
impl Trees for Repositories {
    async fn of(&self, run: &Run) -> Result<Arc<Tree>, Failure> {
        self.archives(run.target.repository.id).of(run).await
    }
}
