//! Starts a run again, for a person or the operator.

use gavel_pipeline::Failure;
use gavel_records::{Event, Hint, Run, Subject};
use gavel_status::RunStatus;

use crate::Dispatch;
use crate::sync::pull::SyncOptions;

impl Dispatch {
    /// Starts a new run, which pays only for answers that are not remembered. Returns false if one is under way.
    pub(crate) async fn retry(&self, event: &Event, run: &Run, trust: Option<&str>) -> Result<bool, Failure> {
        let again = run.stopped_by().is_some() || RunStatus::of(&self.table, run).await?.report.is_some();
        match &run.target.subject {
            Subject::Pull(number) => {
                drop(self.sync(event, *number, SyncOptions { again, trust, expect_head: None }).await?)
            }
            Subject::Group(head) => {
                let default_branch = self.default_branch(event).await?;
                let hint = Hint {
                    head: head.clone(),
                    base_branch: run.base_branch.clone(),
                    default_branch,
                    ..Hint::default()
                };
                self.gate_group(event, &hint, false, again).await?;
            }
            Subject::Local(_) => return Err(Failure::permanent("a local run is repeated with `gavel review`")),
        }
        Ok(again)
    }
}
