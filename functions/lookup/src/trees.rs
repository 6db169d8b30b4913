//! Where a run's files come from: GitHub, or in the CLI a repository.

use std::sync::Arc;

use async_trait::async_trait;
use gavel_pipeline::Failure;
use gavel_records::Run;
use gavel_tree::Tree;

#[async_trait]
pub trait Trees: Send + Sync {
    /// The files as the run's change leaves them. A failure's message goes into the report.
    async fn of(&self, run: &Run) -> Result<Arc<Tree>, Failure>;
}

/// For a change that comes without its repository. Holds the reason.
pub struct NoRepository(pub String);

#[async_trait]
impl Trees for NoRepository {
    async fn of(&self, _run: &Run) -> Result<Arc<Tree>, Failure> {
        Err(Failure::permanent(&self.0))
    }
}
