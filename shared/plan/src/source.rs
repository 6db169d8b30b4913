//! Where a run's change and standards come from: GitHub, or in the CLI a repository or a diff.

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use gavel_change::Change;
use gavel_ledger::QuotedFile;
use gavel_pipeline::Failure;
use gavel_records::Run;

use crate::History;

#[async_trait]
pub trait Source: Send + Sync {
    /// The whole change, or a failure.
    async fn change(&self) -> Result<Change, Failure>;

    /// In a review of some paths, the change with the other edits that its look-ups see.
    async fn whole(&self) -> Result<Option<Change>, Failure> {
        Ok(None)
    }

    /// `None` for a diff.
    fn history(&self) -> Option<&dyn History>;

    /// Adds the surroundings of these files, if the change came without them.
    async fn widen(&self, _change: &mut Change, _paths: &HashSet<String>) {}

    /// Why look-ups can't be served for this change, if that is known before any is asked for.
    fn without_look_ups(&self) -> Option<String> {
        None
    }

    /// The file that a judge has quoted. `path` is a model's text, so it must go into no request.
    async fn quoted_file(&self, run: &Run, path: &str) -> Result<QuotedFile, Failure>;

    /// An authority doc or a `.gitattributes`, as the default branch has it.
    async fn standard(&self, path: &str) -> Result<Option<Vec<u8>>, Failure>;

    /// The files that standards import or are symbolic links to. They are guarded as the standards are.
    fn linked(&self) -> &[String];

    /// The `linked` paths that the policy file leads to. A change to one of them may repair a broken policy.
    fn policy_links(&self) -> &[String];
}

#[async_trait]
pub trait Sources: Send + Sync {
    async fn of(&self, run: &Run) -> Result<Arc<dyn Source>, Failure>;
}

/// One source for every run.
#[async_trait]
impl Sources for Arc<dyn Source> {
    async fn of(&self, _run: &Run) -> Result<Arc<dyn Source>, Failure> {
        Ok(self.clone())
    }
}
