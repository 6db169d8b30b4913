//! Approving a spec or a plan on its issue, before there is a pull request. Reviewers then have it from the start.

use gavel_records::{Command, Commented, Event, NotDone};
use gavel_verdict::Access;

use crate::commands::answer::{Done, HELP};
use crate::commands::execute::Document;
use crate::commands::rights::{Actor, lacks};
use crate::sync::intent::{DocumentText, open_comments};
use crate::{Dispatch, read_standards};

impl Dispatch {
    pub(crate) async fn execute_on_issue(
        &self,
        event: &Event,
        comment: &Commented,
        actor: &Actor,
        command: &Command,
    ) -> Done {
        match command {
            Command::Help => Ok(HELP.into()),
            Command::ApproveSpec => self.approve_on_issue(event, comment, actor, Document::Spec).await,
            Command::ApprovePlan => self.approve_on_issue(event, comment, actor, Document::Plan).await,
            Command::Waive { .. }
            | Command::Dispute { .. }
            | Command::Override { .. }
            | Command::ApprovePull { .. }
            | Command::Retry
            | Command::Explain => NotDone::refused("that command belongs on a pull request"),
        }
    }

    async fn approve_on_issue(&self, event: &Event, comment: &Commented, actor: &Actor, document: Document) -> Done {
        let &Commented { number: issue, ref login, description: ref body, .. } = comment;
        if actor.access < Access::Write {
            return NotDone::refused(lacks(Access::Write, login));
        }
        let repo = self.repo(&event.repository);
        let mut text = if document == Document::Spec { DocumentText::spec(body) } else { DocumentText::plan(body) };
        if document == Document::Spec {
            text.faults.extend(open_comments(&repo, issue).await?);
        } else if self.text_approvals(event, Some(issue), &DocumentText::spec(body)).await?.is_empty() {
            let (_, policy) = read_standards(&repo, &self.default_branch(event).await?, None).await?;
            if policy.map_or(true, |policy| policy.spec_gate) {
                text.faults.push("the spec must be approved before the plan".into());
            }
        }
        if !text.faults.is_empty() {
            return NotDone::refused(text.faults.join("; "));
        }
        self.record_text_approval(event, issue, &text, actor.act.clone()).await?;
        self.sync_linked(event, issue).await?;
        Ok(format!(
            "The {document} is approved, until its text changes. It won't count for a change that {login} writes or pushes."
        ))
    }
}
