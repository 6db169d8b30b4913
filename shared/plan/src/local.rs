//! Starts a run away from the App. It has no check, no daily budget and no wait.

use gavel_ids::CommitSha;
use gavel_pipeline::{Envelope, Failure, RunId, Stage};
use gavel_records::{Budgets, Pull, Run, Stated, Target};
use gavel_verdict::Policy;

use crate::Planner;

#[derive(Clone)]
pub struct LocalRun {
    pub id: RunId,
    pub target: Target,
    pub head: CommitSha,
    pub base: CommitSha,
    pub base_branch: String,
    /// The branch that the work is on, if any.
    pub branch: Option<String>,
    pub author: String,
    pub stated: Stated,
    /// The policy, after `Settings::admit` has applied the operator's limits.
    pub policy: Policy,
}

impl Planner {
    pub async fn start(&self, local: LocalRun) -> Result<Run, Failure> {
        let run = self.local_run(local).await?;
        // This reads the last run's change, so it comes before that run is replaced.
        gavel_migration::upgrade_ledger(&self.table, &run).await?;
        run.record(&self.table).await?;
        Pull::update(&self.table, &run.target, |pull| {
            (pull.run, pull.head, pull.base_branch) = (Some(run.id.clone()), run.head.clone(), run.base_branch.clone());
        })
        .await?;
        self.queue.send(&[Envelope::nudge(Stage::Dispatch, &run.id)]).await?;
        Ok(run)
    }

    pub(crate) async fn local_run(&self, local: LocalRun) -> Result<Run, Failure> {
        let LocalRun { id, target, head, base, base_branch, branch, author, stated, policy } = local;
        let has_reader = stated != Stated::default() && policy.intent_reviewer(&base_branch).is_some();
        Ok(Run {
            stated: if has_reader { Some(stated.store(&self.table).await?) } else { None },
            base,
            branch,
            author,
            budgets: Budgets { author_daily: None, installation_daily: None, ..self.settings.budgets },
            ..self.settings.new_run(id, target, head, base_branch, policy, self.table.now())
        })
    }
}
