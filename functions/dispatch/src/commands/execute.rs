//! Carries out one command on a pull request. It records what was decided; the verdict follows from that.

use gavel_records::{Approval, Command, Event, NotDone, Pull, Run};
use gavel_verdict::{About, Access, Act, Deciders, FindingId, Obstacle, Part};

use crate::commands::answer::{Done, HELP};
use crate::commands::rights::{Actor, has_changed_since};
use crate::commands::waive::{CHANGED, UNFINISHED, facts};
use crate::sync::intent::Texts;
use crate::sync::pull::SyncOptions;
use crate::{Dispatch, waive};

/// Who gave a command, and the state of the pull request that it is about.
pub struct CommandContext<'a> {
    pub event: &'a Event,
    pub actor: &'a Actor,
    /// The pull request's current run.
    pub run: &'a Run,
    pub pull: &'a Pull,
    pub texts: &'a Texts,
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Document {
    Spec,
    Plan,
}

impl CommandContext<'_> {
    /// Refuses a command that may have been written before the pull request last changed.
    pub fn require_seen(&self) -> Result<(), NotDone> {
        let is_stale = !self.actor.act.operator && has_changed_since(self.pull.changed.as_ref(), self.event);
        if is_stale { NotDone::refused(CHANGED) } else { Ok(()) }
    }
}

impl Dispatch {
    pub(crate) async fn execute_command(&self, asked: &CommandContext<'_>, command: &Command) -> Done {
        match command {
            Command::Help => Ok(HELP.into()),
            Command::Explain => Ok(self.explain(asked.run).await?),
            Command::Retry => self.retry_for(asked).await,
            Command::Dispute { finding, .. } => self.dispute(asked, *finding).await,
            Command::Waive { finding, .. } => self.waive_for(asked, *finding).await,
            Command::Override { .. } => self.lift_hold(asked).await,
            Command::ApprovePull { .. } => self.approve_pull(asked).await,
            Command::ApprovePlan => self.approve_text(asked, Document::Plan).await,
            Command::ApproveSpec => self.approve_text(asked, Document::Spec).await,
        }
    }

    /// The act of someone who may decide about the code, and has seen it as it is.
    pub(crate) async fn decision(
        &self,
        asked: &CommandContext<'_>,
        parts: &[Part],
        about: About<'_>,
    ) -> Result<Act, NotDone> {
        let act = self.authorize(asked.run, parts, asked.actor, about).await??;
        asked.require_seen().map(|()| act)
    }

    /// An author may retry too. Answers are remembered and blockers stay on record, so a retry can't shop for a pass.
    async fn retry_for(&self, asked: &CommandContext<'_>) -> Done {
        let &CommandContext { event, actor, run, pull, .. } = asked;
        actor.may_ask(run, pull)?;
        if run.obstacle == Some(Obstacle::StrangersFork) {
            asked.require_seen()?;
        }
        if pull.started_by.as_ref() == Some(&event.id) {
            return Ok(retried(true));
        }
        Ok(retried(self.retry(event, run, (actor.access >= Access::Write).then_some(&run.head)).await?))
    }

    async fn waive_for(&self, asked: &CommandContext<'_>, id: FindingId) -> Done {
        let Some(facts) = facts(&self.table, asked.run).await? else { return NotDone::refused(UNFINISHED) };
        let path = facts.findings.iter().find(|finding| finding.id == id).map_or("", |found| &found.reported.path);
        let act = self.decision(asked, &facts.parts, About::NewWaiver(path)).await?;
        let answer = waive(&self.table, asked.run, id, act).await?;
        self.revise(Some(&asked.run.id)).await?;
        Ok(answer)
    }

    /// GitHub lets nobody press Approve on their own pull request, so this stands in for the button.
    async fn approve_pull(&self, asked: &CommandContext<'_>) -> Done {
        let act = self.decision(asked, &[], About::NewApproval).await?;
        if !act.may_be_on_own_code() {
            return NotDone::refused("for someone else's pull request, use GitHub's Approve");
        }
        let answer = format!("The pull request is approved by {}, until it changes.", act.by());
        let Pull { head, base_branch, merge_base, .. } = asked.pull.clone();
        let approval = Approval { review: None, head, base_branch, merge_base, withdrawn: false, act };
        self.add_approval(&asked.run.target, approval).await?;
        Ok(answer)
    }

    async fn approve_text(&self, asked: &CommandContext<'_>, document: Document) -> Done {
        let &CommandContext { event, actor, run, pull, texts } = asked;
        let (about, text, stored, thread) = match document {
            Document::Spec => (About::Spec(None), &texts.spec, &pull.spec, pull.issue),
            Document::Plan => (About::NewApproval, &texts.plan, &pull.plan, Some(texts.plan_thread)),
        };
        let act = self.authorize(run, &[], actor, about).await??;
        let (Some(thread), [], Some(number)) = (thread, &text.faults[..], run.target.number()) else {
            return NotDone::refused(text.faults.join("; "));
        };
        if has_changed_since(stored.changed.as_ref(), event) {
            return NotDone::refused(format!(
                "the {document} has changed since this was written; read it and approve again"
            ));
        }
        if document == Document::Plan && run.policy.spec_gate && pull.spec.approved_text.is_empty() {
            return NotDone::refused("the spec must be approved before the plan");
        }
        let parts = facts(&self.table, run).await?.map(|facts| facts.parts).unwrap_or_default();
        let names: Vec<_> = parts.into_iter().flat_map(|part| part.names).collect();
        let is_named = Deciders::new(&run.policy, &run.base_branch, &[], &Default::default())
            .rights(About::Approval(&names))
            .allow(&act);
        let own = if act.self_approved { " by self-approval" } else { "" };
        self.record_text_approval(event, thread, text, act).await?;
        self.sync_linked(event, thread).await?;
        self.sync(event, number, SyncOptions::default()).await?;
        let caveat = if is_named { "" } else { " For some paths the policy names other approvers." };
        Ok(format!("The {document} is approved{own}, until its text changes.{caveat}"))
    }
}

pub(crate) fn retried(started: bool) -> String {
    if started {
        "Started again. Answers that are remembered are not asked for twice."
    } else {
        "A review is under way."
    }
    .into()
}
