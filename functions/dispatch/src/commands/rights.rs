//! Reads from GitHub what the verdict's own rule needs to say whether someone may decide, and words its refusals.

use gavel_github::Permission;
use gavel_pipeline::{Failure, Repository};
use gavel_records::{ChangeSeen, Event, NotDone, Pull, Run};
use gavel_verdict::{About, Access, Act, Deciders, LapseCause, Obstacle, Part, Policy, SelfApproval};

use crate::Dispatch;

/// Whoever gives a command or an approval.
#[derive(Clone)]
pub struct Actor {
    pub act: Act,
    pub access: Access,
    pub is_bot: bool,
}

pub struct Refusal {
    pub cause: LapseCause,
    pub why: String,
}

impl From<Refusal> for NotDone {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal.why)
    }
}

impl Actor {
    /// Whoever wrote the change may ask for a model call, as may a maintainer and the agent that the policy calls on.
    pub fn may_ask(&self, run: &Run, pull: &Pull) -> Result<(), NotDone> {
        let who = &self.act.who;
        let is_author = pull.authorship().includes(who) || (self.is_bot && run.policy.calls_on(who, &run.author));
        if self.access >= Access::Write || (is_author && run.obstacle != Some(Obstacle::StrangersFork)) {
            Ok(())
        } else {
            NotDone::refused(lacks(Access::Write, who))
        }
    }
}

impl Dispatch {
    pub(crate) async fn access(&self, repository: &Repository, login: &str) -> Result<Access, Failure> {
        Ok(match self.repo(repository).permission(login).await? {
            Permission::None | Permission::Read => Access::Read,
            Permission::Write => Access::Write,
            Permission::Admin => Access::Admin,
        })
    }

    /// The act as it is to be recorded, or why this person may not decide.
    pub(crate) async fn authorize(
        &self,
        run: &Run,
        parts: &[Part],
        actor: &Actor,
        about: About<'_>,
    ) -> Result<Result<Act, Refusal>, Failure> {
        let (target, Actor { act, access, .. }) = (&run.target, actor);
        let Some(number) = target.number().filter(|_| !act.operator) else { return Ok(Ok(act.clone())) };
        let mut pull = Pull::load(&self.table, target).await?;
        if *access >= Access::Write {
            let writers = self.writers(&self.repo(&target.repository), number, &pull, [&act.who]).await?;
            pull = Pull::update(&self.table, target, |pull| writers.add_to(pull)).await?;
        }
        let authorship = pull.authorship();
        let rights = Deciders::new(&run.policy, &run.base_branch, parts, &authorship).rights(about);
        let cause = match rights.admit(act.clone(), *access) {
            Ok(act) => return Ok(Ok(act)),
            Err(cause) => cause,
        };
        if *access >= Access::Write {
            // The check may have named this person as someone to ask, so update it.
            self.revise(pull.run.as_ref()).await?;
        }
        Ok(Err(Refusal { cause, why: refusal_text(cause, &act.who, rights.needs(), &run.policy) }))
    }
}

fn refusal_text(cause: LapseCause, who: &str, needs: Access, policy: &Policy) -> String {
    let own = match policy.self_approval {
        SelfApproval::Admins => "The policy's `self_approval` is only for admins",
        SelfApproval::Off => "With `self_approval = \"admins\"` in the policy, an admin may decide on their own change",
    };
    match cause {
        LapseCause::NoWriteAccess => lacks(needs, who),
        LapseCause::OtherApprovers => "the policy names other approvers for these paths".into(),
        LapseCause::UnknownAuthors => {
            "GitHub lists only 250 of this change's commits, so Gavel can't tell who wrote it; \
            squash them, or ask Gavel's operator to decide"
                .into()
        }
        _ => format!("{who} wrote or pushed part of this code, so someone else must decide. {own}"),
    }
}

pub fn lacks(needs: Access, who: &str) -> String {
    let access = if needs == Access::Admin { "admin" } else { "write" };
    format!("this needs {access} access, which {who} does not have")
}

/// Whether something changed after the command was written, or may have, so that its writer can't have seen it.
pub fn has_changed_since(changed: Option<&ChangeSeen>, event: &Event) -> bool {
    changed.is_some_and(|changed| changed.event == event.id || changed.at > event.at)
}
