//! GitHub's Approve button. An approval is bound to the commit and the merge base that its giver saw. A withdrawal
//! is recorded without asking GitHub anything, so that no outage can keep a pass standing.

use gavel_ids::CommitSha;
use gavel_pipeline::Failure;
use gavel_records::{Approval, Event, Pull, Reviewed, Target};
use gavel_verdict::About;

use crate::Dispatch;
use crate::commands::answer::worded;
use crate::commands::rights::{Actor, Refusal};
use crate::context::{act, push_new};
use crate::sync::pull::{SyncOptions, Synced};

/// Limits the refusals on record, since anyone can press Approve on a public repository.
const MOST_REFUSALS: usize = 10;

impl Dispatch {
    pub(crate) async fn reviewed(&self, event: &Event, reviewed: &Reviewed) -> Result<(), Failure> {
        let target = Target::pull(&event.repository, reviewed.number);
        let actor = act(event, &reviewed.login, "", false);
        let approval = Approval {
            review: Some(reviewed.review),
            head: reviewed.commit.clone(),
            base_branch: reviewed.base_branch.clone(),
            merge_base: Default::default(),
            withdrawn: !reviewed.approves,
            act: actor.clone(),
        };
        if !reviewed.approves {
            let pull =
                Pull::update(&self.table, &target, |pull| pull.repository_name = Some(event.repository.name.clone()))
                    .await?;
            self.add_approval(&target, approval).await?;
            // A request for changes then holds the change, if its giver has write access.
            if self.run(pull.run.as_ref()).await?.is_some_and(|run| run.policy.counts_approvals()) {
                self.sync(event, reviewed.number, SyncOptions::default()).await?;
            }
            return self.audit(event, &target, actor, "Withdraw", "Their earlier approvals no longer count.").await;
        }
        let Synced { pull, run, .. } = self.sync(event, reviewed.number, SyncOptions::default()).await?;
        // A pull request that was closed before Gavel saw it has no run.
        let Some(run) = run else { return Ok(()) };
        let access = self.access(&event.repository, &reviewed.login).await?;
        let approver = Actor { act: actor.clone(), access, is_bot: false };
        let answer = match self.authorize(&run, &[], &approver, About::NewApproval).await? {
            Err(Refusal { cause, why }) => {
                let refused = Pull::update(&self.table, &target, |pull| {
                    if pull.refused_approvals.len() < MOST_REFUSALS {
                        pull.refused_approvals.insert(actor.who.clone(), cause);
                    }
                });
                self.revise(refused.await?.run.as_ref()).await?;
                Err(why)
            }
            Ok(act) => {
                let merge_base = self.merge_base_seen(event, reviewed, &pull).await?;
                let answer = format!("{} approved {}.", act.by(), reviewed.commit);
                self.add_approval(&target, Approval { merge_base, act, ..approval }).await?;
                Ok(answer)
            }
        };
        self.audit(event, &target, actor, "Approve", &worded(answer)).await
    }

    /// The merge base of the change that was approved. If the pull request may have moved since, it is worked out from
    /// the webhook's commits.
    async fn merge_base_seen(&self, event: &Event, reviewed: &Reviewed, pull: &Pull) -> Result<CommitSha, Failure> {
        let was_known = pull.changed.as_ref().is_none_or(|changed| changed.at < event.at && changed.event != event.id);
        if was_known && (&pull.head, &pull.base_branch) == (&reviewed.commit, &reviewed.base_branch) {
            return Ok(pull.merge_base.clone());
        }
        let shown = self.repo(&event.repository).merge_base_of(&reviewed.base_sha, &reviewed.commit).await?;
        Ok(shown.unwrap_or_default())
    }

    /// A person's withdrawal ends their approvals up to that review, in whichever order the two arrive.
    pub(crate) async fn add_approval(&self, target: &Target, new: Approval) -> Result<(), Failure> {
        let pull = Pull::update(&self.table, target, |pull| {
            let is_known = |old: &Approval| old.review == new.review && old.withdrawn >= new.withdrawn;
            if new.review.is_none() || !pull.approvals.iter().any(is_known) {
                push_new(&mut pull.approvals, &new);
            }
            pull.refused_approvals.remove(&new.act.who);
            let withdrawals: Vec<_> = pull.approvals.iter().filter(|old| old.withdrawn).cloned().collect();
            for approval in pull.approvals.iter_mut().filter(|approval| approval.review.is_some()) {
                approval.withdrawn |=
                    withdrawals.iter().any(|end| end.act.who == approval.act.who && end.review >= approval.review);
            }
            // Anyone can request changes, any number of times, and only their latest withdrawal is needed.
            pull.approvals.retain(|old| {
                let is_later = |end: &Approval| end.act.who == old.act.who && end.review > old.review;
                !(old.is_only_withdrawal() && withdrawals.iter().any(is_later))
            });
        });
        self.revise(pull.await?.run.as_ref()).await
    }
}
