//! Who may decide. Permission is read from GitHub each time, and nobody's word counts on their own code, unless the
//! policy allows that to admins.

use gavel_github::Permission;
use gavel_pipeline::Failure;
use gavel_records::{ChangeSeen, Event, Pull, Run, Target};
use gavel_verdict::{Act, LapseCause, Obstacle, Policy, SelfApproval};

use crate::Dispatch;

const UNLISTED: &str = "GitHub lists only 250 of this change's commits, so Gavel can't tell who wrote it; \
    squash them, or ask Gavel's operator to decide";

/// What a decision is about, and so what its giver must not have written.
pub enum About {
    /// The file with these names or, with none, the whole change.
    File(Vec<String>),
    /// All of the change but its prose.
    Code,
    /// Whichever files its giver has not edited.
    OtherFiles,
}

pub struct Refusal {
    pub cause: LapseCause,
    pub why: String,
}

impl Dispatch {
    /// Whoever wrote the change may ask for a model call, as may a maintainer. Returns whether this is a maintainer.
    pub(crate) async fn may_ask(&self, run: &Run, pull: &Pull, who: &str) -> Result<Result<bool, String>, Failure> {
        let is_maintainer = self.repo(&run.target.repository).permission(who).await? >= Permission::Write;
        let is_let_in = run.obstacle != Some(Obstacle::StrangersFork) && pull.authorship().wrote(who, &[]);
        Ok((is_maintainer || is_let_in)
            .then_some(is_maintainer)
            .ok_or(format!("this needs write access, which {who} does not have")))
    }

    /// The act as it is to be recorded, or why this person may not decide.
    pub(crate) async fn authorize(
        &self,
        target: &Target,
        policy: &Policy,
        actor: Act,
        needs: Permission,
        about: About,
    ) -> Result<Result<Act, Refusal>, Failure> {
        let (repo, Some(number), false) = (self.repo(&target.repository), target.number(), actor.operator) else {
            return Ok(Ok(actor));
        };
        let (who, permission) = (&actor.who, repo.permission(&actor.who).await?);
        if permission < needs {
            let access = if needs == Permission::Admin { "admin" } else { "write" };
            let why = format!("this needs {access} access, which {who} does not have");
            return Ok(Err(Refusal { cause: LapseCause::NoWriteAccess, why }));
        }
        let writers = self.writers(&repo, number, &Pull::load(&self.table, target).await?, [who]).await?;
        let pull = Pull::update(&self.table, target, |pull| writers.add_to(pull)).await?;
        let wrote = match &about {
            About::File(names) => pull.authorship().wrote(who, names),
            About::Code => !pull.is_independent(&actor),
            About::OtherFiles => pull.authorship().wrote(who, &[]),
        };
        let Some(cause) = pull.objection(&actor).or(wrote.then_some(LapseCause::Wrote)) else { return Ok(Ok(actor)) };
        let is_allowed = policy.self_approval == SelfApproval::Admins;
        if is_allowed && permission == Permission::Admin {
            return Ok(Ok(Act { self_approved: true, ..actor }));
        }
        if matches!(about, About::OtherFiles) && pull.objection(&actor).is_none() {
            return Ok(Ok(actor));
        }
        // The check may have named them as someone to ask.
        self.revise(pull.run.as_ref()).await?;
        let key = match is_allowed {
            true => "The policy's `self_approval` is only for admins",
            false => "With `self_approval = \"admins\"` in the policy, an admin may decide on their own change",
        };
        let why = match cause {
            LapseCause::UnknownAuthors => UNLISTED.into(),
            _ => format!("{who} wrote or pushed part of this code, so someone else must decide. {key}"),
        };
        Ok(Err(Refusal { cause, why }))
    }
}

/// Whether something changed after the command was written, or may have, so that its writer can't have seen it.
pub fn is_unseen(changed: Option<&ChangeSeen>, event: &Event) -> bool {
    changed.is_some_and(|changed| changed.event == event.id || changed.at > event.at)
}
