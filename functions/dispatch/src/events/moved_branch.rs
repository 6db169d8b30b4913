//! A change starts at its merge base, so a base branch that moves can make a pull request another change.
//! GitHub sends no event about the pull request when that happens.

use std::collections::{BTreeSet, HashMap};

use gavel_github::Repo;
use gavel_ids::CommitSha;
use gavel_pipeline::{EventId, Failure, Retention};
use gavel_records::{Event, EventKind, Pull, PullState, Run, Target};

use crate::Dispatch;
use crate::sync::pull::{API_LAG, wait_for_api};

/// The commits that a branch has gained. `None` if it has also lost some, or they can't be listed.
type Gained = Option<BTreeSet<CommitSha>>;

impl Dispatch {
    pub(crate) async fn announce_move(&self, event: &Event, branch: &str, tip: Option<&str>) -> Result<(), Failure> {
        let kind = EventKind::BranchMoved { branch: branch.into(), tip: tip.map(CommitSha::from) };
        let moved = Event { id: EventId::of(&(&event.id, branch)), kind, ..event.clone() };
        moved.send(&self.table, &*self.queue).await
    }

    /// Has each pull request into the branch read again, unless its merge base is known to be the same.
    pub(crate) async fn branch_moved(&self, event: &Event, branch: &str, told: Option<&str>) -> Result<(), Failure> {
        let repo = self.repo(&event.repository);
        let pulls = repo.open_pulls_into(branch).await?;
        if pulls.is_empty() {
            return Ok(());
        }
        let Some(tip) = repo.branch(branch).await?.map(|branch| branch.sha) else { return Ok(()) };
        let mut gained_since = HashMap::new();
        for live in pulls {
            let target = Target::pull(&event.repository, live.number);
            let (record, seen) = self.table.read::<Pull>(&Pull::key(&target)).await?;
            let mut pull = record.unwrap_or_default();
            let is_known = (pull.state, &*pull.head, &*pull.base_branch) == (PullState::Open, &live.head.sha, branch);
            if is_known && !gained_since.contains_key(&pull.base_tip) {
                gained_since.insert(pull.base_tip.clone(), gained(&repo, &pull.base_tip, &tip).await);
            }
            // A pull request that has had no run has no verdict to take back, so it is left to its own events or `gavel
            // backfill`.
            let is_same = pull.run.is_none()
                || (is_known && self.keeps_merge_base(event, &pull, &gained_since[&pull.base_tip]).await?);
            pull.base_tip.clone_from(&tip);
            // The write also stops a worker that read the branch before it moved.
            if !is_same || self.table.swap(&Pull::key(&target), seen, &pull, Retention::Record).await?.is_none() {
                let id = EventId::of(&(&event.id, live.number, &tip));
                Event::resync(id, &event.repository, live.number, event.at).send(&self.table, &*self.queue).await?;
            }
        }
        let now = self.table.now();
        if told.is_some_and(|told| tip != told) && now < event.at + API_LAG {
            return Err(wait_for_api(event, now, "GitHub does not show the branch's new tip yet"));
        }
        Ok(())
    }

    /// Whether the pull request's merge base is known to be unchanged. It is if the base branch has only gained
    /// commits, and none of them is the pull request's own. This check keeps each merge from costing GitHub calls for
    /// every open pull request.
    async fn keeps_merge_base(&self, event: &Event, pull: &Pull, gained: &Gained) -> Result<bool, Failure> {
        let Some(gained) = gained else { return Ok(false) };
        if gained.is_empty() {
            return Ok(true);
        }
        let key = Run::head_key(&event.repository, &pull.head, format!("commits#{}", pull.merge_base));
        let mut own: Option<BTreeSet<CommitSha>> = self.table.get(&key).await?;
        if own.is_none() {
            own = self::gained(&self.repo(&event.repository), &pull.merge_base, &pull.head).await;
            if let Some(own) = &own {
                self.table.put(&key, own, Retention::Source).await?;
            }
        }
        Ok(own.is_some_and(|own| own.is_disjoint(gained)))
    }
}

/// The commits from `from` to `to`. The list only saves calls, so a failure to read it gives `None`.
async fn gained(repo: &Repo, from: &str, to: &str) -> Gained {
    if from.is_empty() {
        return None;
    }
    if from == to {
        return Some(BTreeSet::new());
    }
    let (ahead, merge_base) = repo.commits_ahead(from, to).await.ok()?;
    (ahead.complete && merge_base == from).then(|| ahead.commits.into_iter().map(|commit| commit.sha).collect())
}
