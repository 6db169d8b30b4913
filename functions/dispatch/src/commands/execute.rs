//! Carries out one command on a pull request. It records what was decided; the verdict follows from that.

use gavel_github::Permission;
use gavel_pipeline::Failure;
use gavel_records::{Approval, Command, Event, Pull, PullState, Run};
use gavel_status::RunStatus;
use gavel_verdict::{Act, Obstacle, Reason};

use crate::commands::answer::{Answer, HELP};
use crate::commands::rights::{About, is_unseen};
use crate::commands::waive::{CHANGED, UNFINISHED, facts, file_of};
use crate::sync::pull::{SyncOptions, Synced};
use crate::{Dispatch, waive};

const EXPLAINED_REASONS: usize = 60;

impl Dispatch {
    pub(crate) async fn execute_command(
        &self,
        event: &Event,
        synced: &Synced,
        actor: Act,
        command: &Command,
    ) -> Result<Answer, Failure> {
        let Some(run) = synced.run.as_ref().filter(|_| synced.pull.state == PullState::Open) else {
            return Ok(Err("the pull request is closed".into()));
        };
        let needs = match command {
            Command::Help => return Ok(Ok(HELP.into())),
            Command::Explain => return self.explain(run).await.map(Ok),
            Command::Dispute { finding, .. } => return self.dispute(event, run, &synced.pull, *finding, actor).await,
            Command::Retry => return self.retry_for(event, run, &synced.pull, &actor).await,
            Command::Override { .. } => Permission::Admin,
            _ => Permission::Write,
        };
        let about = match command {
            Command::Waive { finding, .. } => match facts(&self.table, run).await? {
                Some(facts) => About::File(file_of(&facts, *finding)),
                None => return Ok(Err(UNFINISHED.into())),
            },
            Command::Override { .. } => About::File(Vec::new()),
            Command::ApproveSpec => About::Code,
            _ => About::OtherFiles,
        };
        let actor = match self.authorize(&run.target, &run.policy, actor, needs, about).await? {
            Ok(actor) => actor,
            Err(refusal) => return Ok(Err(refusal.why)),
        };
        let about_code = !matches!(command, Command::ApprovePlan | Command::ApproveSpec);
        if about_code && !actor.operator && is_unseen(synced.pull.changed.as_ref(), event) {
            return Ok(Err(CHANGED.into()));
        }
        let answer = match command {
            Command::Waive { finding, .. } => waive(&self.table, run, *finding, actor).await?,
            Command::Override { .. } => self.lift_hold(run, &synced.pull, actor).await?,
            Command::ApprovePull { .. } => self.approve_pull(run, &synced.pull, actor).await?,
            _ => self.approve_text(event, synced, run, actor, command == &Command::ApproveSpec).await?,
        };
        self.revise(Pull::load(&self.table, &run.target).await?.run.as_ref()).await?;
        Ok(answer)
    }

    /// An author may ask again too: remembered answers and the ledger leave nothing to gain by it.
    async fn retry_for(&self, event: &Event, run: &Run, pull: &Pull, actor: &Act) -> Result<Answer, Failure> {
        let is_maintainer = match self.may_ask(run, pull, &actor.who).await? {
            Ok(is_maintainer) => is_maintainer,
            Err(why) => return Ok(Err(why)),
        };
        if run.obstacle == Some(Obstacle::StrangersFork) && is_unseen(pull.changed.as_ref(), event) {
            return Ok(Err(CHANGED.into()));
        }
        Ok(retried(self.retry(event, run, is_maintainer.then_some(&run.head)).await?))
    }

    /// GitHub lets nobody press Approve on their own pull request, so this stands in for the button.
    async fn approve_pull(&self, run: &Run, pull: &Pull, act: Act) -> Result<Answer, Failure> {
        if !act.may_be_on_own_code() {
            return Ok(Err("for someone else's pull request, use GitHub's Approve".into()));
        }
        let answer = format!("The pull request is approved by {}, until it changes.", act.by());
        let Pull { head, base_branch, merge_base, .. } = pull.clone();
        let approval = Approval { review: None, head, base_branch, merge_base, withdrawn: false, act };
        self.add_approval(&run.target, approval).await.map(|()| Ok(answer))
    }

    async fn approve_text(
        &self,
        event: &Event,
        synced: &Synced,
        run: &Run,
        act: Act,
        is_spec: bool,
    ) -> Result<Answer, Failure> {
        let Synced { pull, texts, target, .. } = synced;
        let (name, text, stored, thread) = match is_spec {
            true => ("spec", &texts.spec, &pull.spec, pull.issue),
            false => ("plan", &texts.plan, &pull.plan, Some(texts.plan_thread)),
        };
        let (Some(thread), [], Some(number)) = (thread, &text.faults[..], target.number()) else {
            return Ok(Err(text.faults.join("; ")));
        };
        if is_unseen(stored.changed.as_ref(), event) {
            return Ok(Err(format!("the {name} has changed since this was written; read it and approve again")));
        }
        if !is_spec && run.policy.spec_gate && pull.spec.approved_text.is_empty() {
            return Ok(Err("the spec must be approved before the plan".into()));
        }
        let parts = facts(&self.table, run).await?.map(|facts| facts.parts).unwrap_or_default();
        let narrowed = !run.policy.permits_for_all(&act, &parts, &run.base_branch);
        let own = if act.self_approved { " by self-approval" } else { "" };
        self.sign(event, thread, text, act).await?;
        self.sync_linked(event, thread).await?;
        self.sync(event, number, SyncOptions::default()).await?;
        let caveat = if narrowed { " For some paths the policy names other approvers." } else { "" };
        Ok(Ok(format!("The {name} is approved{own}, until its text changes.{caveat}")))
    }

    async fn explain(&self, run: &Run) -> Result<String, Failure> {
        let Some(report) = RunStatus::of(&self.table, run).await?.report else {
            return Ok("The review of this head has not finished.".into());
        };
        fn told(reason: &Reason) -> String {
            let details: Vec<_> = reason.because.iter().take(EXPLAINED_REASONS).map(told).collect();
            if details.is_empty() {
                reason.message.clone()
            } else {
                format!("{} ({})", reason.message, details.join("; "))
            }
        }
        let head = format!("The verdict is `{}`, and next is `{}`.", report.verdict, report.next);
        let reasons = report.reasons.iter().map(|reason| format!("`{}`: {}", reason.code, told(reason)));
        let votes = report.reviewers.iter().map(|reviewer| {
            let said = reviewer.model_verdict.map_or("nothing usable".into(), |said| format!("`{said}`"));
            format!("{} said {said}; its vote is `{}`.", reviewer.name, reviewer.vote)
        });
        let more = format!("`gavel explain {}` shows each raw answer.", run.id);
        Ok([head].into_iter().chain(reasons).chain(votes).chain([more]).collect::<Vec<_>>().join("\n\n"))
    }
}

pub(crate) fn retried(started: bool) -> Answer {
    Ok(if started {
        "Started again. Answers that are remembered are not asked for twice."
    } else {
        "A review is under way."
    }
    .into())
}
