//! What no model may be shown: exempt paths, credential files, and whatever a change moves or copies out of either.
//! A move doesn't show a file's content, and a diff can name a file that its author has never seen.

use std::collections::BTreeSet;

use gavel_change::{Change, FileChange, is_named_as_credentials};
use gavel_pipeline::{Failure, Key, PayloadRef, Retention, RunId, Table};
use gavel_verdict::Policy;

use crate::Run;

/// The new paths of the files that a run's change has moved or copied out.
#[derive(Clone, Default)]
pub struct Withheld(pub BTreeSet<String>);

impl Withheld {
    pub fn covers(&self, policy: &Policy, path: &str) -> bool {
        policy.exempt.matches(path) || is_named_as_credentials(path) || self.0.contains(path)
    }

    /// True if the file's diff would show lines that this change has brought out of a withheld path.
    pub fn would_show(&self, file: &FileChange) -> bool {
        !file.hunks().is_empty() && file.names().any(|name| self.0.contains(name))
    }

    pub fn by(change: &Change, policy: &Policy) -> Self {
        let mut withheld = Self::default();
        for file in &change.files {
            if file.origin().is_some_and(|origin| withheld.covers(policy, origin)) {
                withheld.0.insert(file.path.clone());
            }
        }
        withheld
    }

    /// Stores the paths for the run. This must be done before the run's first look-up.
    pub async fn record(&self, table: &Table, run: &Run) -> Result<(), Failure> {
        let paths = &self.0;
        if paths.is_empty() {
            return Ok(());
        }
        table.put(&Self::key(&run.id), &table.save(paths, Retention::Source).await?, Retention::Record).await
    }

    pub async fn load(table: &Table, run: &RunId) -> Result<Self, Failure> {
        match table.get::<PayloadRef>(&Self::key(run)).await? {
            Some(paths) => table.load(&paths).await.map(Self),
            None => Ok(Self::default()),
        }
    }

    fn key(run: &RunId) -> Key {
        Run::key(run, "withheld")
    }
}
