//! Merge groups. The event lists no pull requests, so they are found in the queue; `post` checks each one's verdict.

use std::time::Duration;

use gavel_pipeline::{Failure, RunId, Stage};
use gavel_records::{Event, Hint, Pull, PullState, Queued, Subject, Target};

use crate::Dispatch;
use crate::sync::pull::SyncOptions;

/// How many of a pull request's groups are told when its verdict changes. Older ones are long gone.
const GROUPS_KEPT: usize = 20;

fn target(event: &Event, hint: &Hint) -> Target {
    Target { repository: event.repository.clone(), subject: Subject::Group(hint.head.clone()) }
}

impl Dispatch {
    pub(crate) async fn gate_group(
        &self,
        event: &Event,
        hint: &Hint,
        may_lag: bool,
        again: bool,
    ) -> Result<(), Failure> {
        let target = target(event, hint);
        let record = Pull::load(&self.table, &target).await?;
        let is_new = record.run.is_none() || (again && record.started_by.as_ref() != Some(&event.id));
        if record.state != PullState::Open || !is_new {
            return self.show_group(&record).await;
        }
        let entries = self.repo(&event.repository).merge_queue(&hint.base_branch).await?.unwrap_or_default();
        let last = entries.iter().position(|entry| entry.head_commit.as_ref() == Some(&hint.head));
        if last.is_none() && may_lag {
            return Err(Failure::wait(Duration::from_secs(2), "the merge queue does not show this group yet"));
        }
        let id = RunId::of(&(target.key("").partition, &record.run));
        let mut run = self.run_under_policy(id, &target, hint.clone()).await?;
        // An entry's commit is built on those of every entry ahead of it.
        let members = entries.into_iter().take(last.map_or(0, |last| last + 1));
        run.queued = members.map(|entry| Queued { pull: entry.pull, head: entry.pull_head }).collect();
        // Sync the group's own pull request first. Its webhooks may be late, and the group must not rest on a verdict
        // for another base.
        if let Some(own) = run.queued.last() {
            self.sync(event, own.pull, SyncOptions::default()).await?;
        }
        run.record(&self.table).await?;
        for queued in &run.queued {
            Pull::update(&self.table, &Target::pull(&event.repository, queued.pull), |pull| {
                if !pull.groups.contains(&run.id) {
                    pull.groups.insert(0, run.id.clone());
                    pull.groups.truncate(GROUPS_KEPT);
                }
            })
            .await?;
        }
        let record = Pull::update(&self.table, &target, |group| {
            if group.run == record.run {
                group.placeholders.clear();
                (group.run, group.started_by) = (Some(run.id.clone()), Some(event.id.clone()));
                (group.head, group.base_branch) = (hint.head.clone(), hint.base_branch.clone());
            }
        });
        self.show_group(&record.await?).await
    }

    /// The commit may now be on the branch, so a check that has passed is left as it is.
    pub(crate) async fn end_group(&self, event: &Event, hint: &Hint) -> Result<(), Failure> {
        let record = Pull::update(&self.table, &target(event, hint), |group| group.state = PullState::Merged).await?;
        self.show_group(&record).await
    }

    async fn show_group(&self, record: &Pull) -> Result<(), Failure> {
        if let Some(run) = &record.run { self.nudge(Stage::Post, run).await } else { Ok(()) }
    }
}
