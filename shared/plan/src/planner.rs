//! What planning works with.

use std::sync::Arc;

use async_trait::async_trait;
use gavel_appeals::{Appeals, Judges};
use gavel_ledger::QuotedFile;
use gavel_pipeline::{Failure, Queue, Table};
use gavel_records::{Pull, Run};
use gavel_verdict::{Effort, Reviewer};

use crate::{Settings, Source, Sources};

pub struct Planner {
    pub table: Table,
    pub queue: Arc<dyn Queue>,
    pub settings: Arc<Settings>,
    pub sources: Arc<dyn Sources>,
}

/// One run whose plan is being made.
pub(crate) struct Planning<'a> {
    pub table: &'a Table,
    pub settings: &'a Settings,
    pub appeals: Appeals<'a>,
    pub run: &'a Run,
    pub pull: Pull,
    pub source: &'a dyn Source,
}

impl Planner {
    pub fn appeals(&self) -> Appeals<'_> {
        Appeals { table: &self.table, queue: &*self.queue, judges: self }
    }
}

#[async_trait]
impl Judges for Planner {
    fn judge_for(&self, Reviewer { model, effort, .. }: Reviewer) -> (Vec<String>, Option<Effort>) {
        // With no role, a reviewer that names no model gets the strong one.
        (self.settings.models(&Reviewer { model, ..Reviewer::default() }), self.settings.efforts.choose(effort))
    }

    async fn quoted_file(&self, run: &Run, path: &str) -> Result<QuotedFile, Failure> {
        self.sources.of(run).await?.quoted_file(run, path).await
    }
}
