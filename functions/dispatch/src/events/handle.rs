//! What each event leads to.

use std::collections::BTreeSet;

use gavel_pipeline::Failure;
use gavel_plan::CLAIM;
use gavel_records::{Event, EventKind, Pull, PullState, Run, Target};

use crate::Dispatch;
use crate::context::act;
use crate::sync::pull::{API_LAG, SyncOptions, Synced, wait_for_api};

/// For this many receives, a merge group that a webhook names is waited for.
const LAG_RECEIVES: u32 = 3;

impl Dispatch {
    pub(crate) async fn handle(&self, event: &Event, receives: u32) -> Result<(), Failure> {
        let (now, may_lag) = (self.table.now(), receives <= LAG_RECEIVES);
        match &event.kind {
            EventKind::Pull { hint: None, .. } if now < event.at => {
                Err(Failure::wait(event.at.since(now), "it is too early to look again"))
            }
            EventKind::Pull { number, hint, pusher } => {
                if let Some(pusher) = pusher {
                    self.note_push(event, *number, pusher, &hint.clone().unwrap_or_default()).await?;
                }
                let mut expect_head = hint.as_ref().map(|hint| &*hint.head).filter(|_| now < event.at + API_LAG);
                // If the webhook's head has had a run, the webhook is late and the API is not lagging, so don't wait
                // for that head. A push is the exception, since it can return to an earlier head.
                if let Some(head) = expect_head.filter(|_| pusher.is_none()) {
                    let runs = Run::on_head(&self.table, &event.repository, head).await?;
                    expect_head = expect_head.filter(|_| runs.is_empty());
                }
                let Synced { pull, own_branch, has_new_base_tip, .. } =
                    self.sync(event, *number, SyncOptions { expect_head, ..SyncOptions::default() }).await?;
                // A push to a pull request, a merge and a new base tip each reveal a moved branch, even when the App is
                // not sent `push`.
                if let Some(branch) = own_branch.filter(|_| pusher.is_some()) {
                    self.announce_move(event, &branch, hint.as_ref().map(|hint| &*hint.head)).await?;
                }
                if hint.is_some() && (has_new_base_tip || pull.state == PullState::Merged) {
                    self.announce_move(event, &pull.base_branch, None).await?;
                }
                let shown = (&pull.base_branch, pull.draft, pull.state != PullState::Open);
                let differs = hint.as_ref().is_some_and(|hint| (&hint.base_branch, hint.draft, hint.closed) != shown);
                // Either the webhook is late or the API lags. If the API lags, no other event will follow, so try
                // again.
                if differs && now < event.at + API_LAG {
                    return Err(wait_for_api(event, now, "GitHub does not show what the webhook said"));
                }
                Ok(())
            }
            EventKind::BranchMoved { branch, tip } => self.branch_moved(event, branch, tip.as_deref()).await,
            EventKind::Review(reviewed) => self.reviewed(event, reviewed).await,
            EventKind::Comment(comment) => self.commented(event, comment).await,
            EventKind::Issue { number } => self.sync_linked(event, *number).await,
            EventKind::Rerun { head, login } => {
                self.table.once(&event.answer_key(), CLAIM, self.rerun(event, head, login)).await.map(drop)
            }
            EventKind::Group { hint, destroyed: false } => self.gate_group(event, hint, may_lag, false).await,
            EventKind::Group { hint, destroyed: true } => self.end_group(event, hint).await,
            EventKind::JobFailed { head, job, name } => self.call_doctor(event, head, *job, name).await,
            EventKind::LateBlocker { number, run } => {
                let again = Pull::load(&self.table, &Target::pull(&event.repository, *number)).await?.is_live(run);
                self.sync(event, *number, SyncOptions { again, ..SyncOptions::default() }).await.map(drop)
            }
            EventKind::AppealEnded { dispute, run, finding, review_thread, failure } => {
                self.appeal_ended(event, dispute, run, *finding, *review_thread, failure.as_deref()).await
            }
            EventKind::Order { run, who, command } => self.operator_command(event, run, who, command).await,
        }
    }

    /// Handles Re-run, which only people with write access can press. On a superseded check it only syncs the pull
    /// request.
    async fn rerun(&self, event: &Event, head: &str, login: &str) -> Result<String, Failure> {
        let (runs, mut subjects) = (Run::on_head(&self.table, &event.repository, head).await?, Vec::new());
        for (run, pull) in &runs {
            if (run.is_placeholder || pull.is_live(&run.id)) && !subjects.contains(&run.target.subject) {
                subjects.push(run.target.subject.clone());
                self.retry(event, run, Some(head)).await?;
                self.audit(event, &run.target, act(event, login, "", false), "Re-run", "Started again.").await?;
            }
        }
        let left = runs.iter().filter(|(run, _)| !subjects.contains(&run.target.subject));
        for number in left.filter_map(|(run, _)| run.target.number()).collect::<BTreeSet<_>>() {
            self.sync(event, number, SyncOptions::default()).await?;
        }
        Ok(String::new())
    }
}
