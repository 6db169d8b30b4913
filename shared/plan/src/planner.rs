//! What planning works with.

use std::sync::Arc;

use gavel_change::Change;
use gavel_pipeline::{Queue, Table};
use gavel_records::{Plan, Pull, Run};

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
    pub run: &'a Run,
    pub pull: Pull,
    pub source: &'a dyn Source,
    pub change: &'a mut Change,
    pub plan: Plan,
}
