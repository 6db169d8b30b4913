//! An earlier try of a command may have died after it recorded its act. The act then stands, even if the command would
//! be refused now.

use gavel_memory::Entries;
use gavel_pipeline::Failure;
use gavel_records::{Command, Dispute, DisputeState, Disputer, Event, NotDone, Pull, StoredLedger, Target};
use gavel_verdict::{Act, FindingId};

use crate::Dispatch;
use crate::commands::answer::Done;
use crate::commands::lift::overridden;
use crate::commands::waive::waived;

impl Dispatch {
    /// `execute` carries the command out anew. That also finishes what an earlier try left half done.
    pub(crate) async fn resume_or(
        &self,
        event: &Event,
        target: &Target,
        actor: &Act,
        command: &Command,
        execute: impl Future<Output = Done>,
    ) -> Done {
        // Only a dispute is unsafe to repeat: after a push it would open another, and both would be answered.
        if let Command::Dispute { finding, .. } = command
            && let Some(answer) = self.resume_dispute(event, target, *finding).await?
        {
            return Ok(answer);
        }
        let why = match execute.await {
            Err(NotDone::Refused(why)) => why,
            done => return done,
        };
        let pull = Pull::load(&self.table, target).await?;
        let Some(done) = recorded(&pull, actor, command) else { return NotDone::refused(why) };
        self.revise(pull.run.as_ref()).await?;
        Ok(done)
    }

    async fn resume_dispute(&self, event: &Event, target: &Target, id: FindingId) -> Result<Option<String>, Failure> {
        // One comment may dispute several findings.
        let is_it = |disputer: &&Disputer| disputer.event == event.id && disputer.finding == id;
        let (stored, _) = StoredLedger::read(&self.table, target).await?;
        let keys = stored.ledger.ids.iter().filter(|(_, numbered)| numbered.id == id).map(|(key, _)| key);
        let entries = Entries { table: &self.table, repository: &target.repository }.load(Vec::from_iter(keys)).await?;
        for (name, _) in entries.iter().flat_map(|entry| &entry.disputes) {
            let Some(dispute) = self.table.get::<Dispute>(&Dispute::key(target, name)).await? else { continue };
            let Some(disputer) = dispute.waiting.iter().find(is_it) else { continue };
            if dispute.state == DisputeState::Open {
                self.queue.send(&[dispute.envelope()]).await?;
            }
            return self.answer_if_ended(event, &dispute, disputer).await.map(Some);
        }
        Ok(None)
    }
}

/// The answer to this very waiver or override, if it is on record.
fn recorded(pull: &Pull, actor: &Act, command: &Command) -> Option<String> {
    let is_it = |act: &&Act| (&act.who, &act.when, &act.why) == (&actor.who, &actor.when, &actor.why);
    match command {
        Command::Waive { finding, .. } => {
            let mut acts = pull.waivers.iter().filter(|old| old.finding == *finding).map(|old| &old.act);
            acts.find(is_it).map(|act| waived(*finding, act))
        }
        Command::Override { .. } => pull.overrides.iter().map(|old| &old.act).find(is_it).map(overridden),
        Command::Dispute { .. }
        | Command::ApprovePlan
        | Command::ApproveSpec
        | Command::ApprovePull { .. }
        | Command::Retry
        | Command::Explain
        | Command::Help => None,
    }
}
