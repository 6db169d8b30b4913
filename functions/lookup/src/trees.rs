//! Where a run's files come from: GitHub, or in the CLI a repository.

use std::sync::Arc;

use async_trait::async_trait;
use gavel_pipeline::Failure;
use gavel_records::{Batch, Run, Served, Withheld};
use gavel_tree::Tree;

#[async_trait]
pub trait Trees: Send + Sync {
    /// The files as the run's change leaves them. A failure's message goes into the report.
    async fn of(&self, run: &Run) -> Result<Arc<Tree>, Failure>;

    /// One result for each batch. A search blocks, so it gets a thread of its own.
    async fn serve(&self, run: &Run, withheld: Withheld, batches: Vec<Batch>) -> Result<Vec<Served>, Failure> {
        let (tree, run) = (self.of(run).await?, run.clone());
        let served = tokio::task::spawn_blocking(move || serve(&tree, &run, &withheld, batches)).await;
        served.map_err(|error| Failure::permanent("the search broke off").caused_by(error))?
    }
}

pub fn serve(tree: &Tree, run: &Run, withheld: &Withheld, batches: Vec<Batch>) -> Result<Vec<Served>, Failure> {
    let for_models = (!withheld.0.is_empty()).then(|| tree.withholding(&withheld.0));
    let serve = |batch: Batch| {
        let results = for_models.as_ref().unwrap_or(tree).serve(&batch.look_ups, &run.policy.exempt, batch.bytes)?;
        let bytes = results.iter().map(gavel_tree::size).sum();
        Ok(Served { batch, results, bytes, unavailable: None, is_outage: false })
    };
    batches.into_iter().map(serve).collect()
}

/// For a change that comes without its repository. Holds the reason.
pub struct NoRepository(pub String);

#[async_trait]
impl Trees for NoRepository {
    async fn of(&self, _run: &Run) -> Result<Arc<Tree>, Failure> {
        Err(Failure::permanent(&self.0))
    }
}
