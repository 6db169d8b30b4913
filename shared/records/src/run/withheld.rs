//! The files that a change renames or copies from a path that no model may see. No look-up serves them, since the move
//! doesn't show their content, and a diff can name a file that its author has never seen.

use std::collections::BTreeSet;

use gavel_change::{Change, is_named_as_credentials};
use gavel_pipeline::{Failure, Key, PayloadRef, Retention, RunId, Table};

use crate::Run;

/// Their new paths.
#[derive(Clone, Default)]
pub struct Withheld(pub BTreeSet<String>);

impl Withheld {
    /// It must come before the run's first look-up.
    pub async fn record(table: &Table, run: &Run, change: &Change) -> Result<(), Failure> {
        let is_private = |path: &str| run.policy.exempt.matches(path) || is_named_as_credentials(path);
        let mut paths = BTreeSet::new();
        for file in &change.files {
            let is_from_private = file.old_path.as_ref().is_some_and(|old| is_private(old) || paths.contains(old));
            if is_from_private && !is_private(&file.path) {
                paths.insert(file.path.clone());
            }
        }
        if paths.is_empty() {
            return Ok(());
        }
        table.put(&Self::key(&run.id), &table.save(&paths, Retention::Source).await?, Retention::Record).await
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
