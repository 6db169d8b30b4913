//! Commands and approvals. Each is carried out once, answered, and audited with who, when and why.

use gavel_pipeline::{Failure, Retention, RunId};
use gavel_plan::CLAIM;
use gavel_records::{Command, Commented, Event, FindingThread, NotDone, Pull, PullState, Run, Target, scope};
use gavel_verdict::{Access, FindingId};

use crate::Dispatch;
use crate::commands::answer::{Done, HELP, worded};
use crate::commands::execute::{CommandContext, retried};
use crate::commands::parse::commands;
use crate::commands::rights::Actor;
use crate::context::act;
use crate::sync::pull::{SyncOptions, Synced};

const MOVED: &str = "the pull request has changed since that run; use the command on its newest check";

impl Dispatch {
    pub(crate) async fn commented(&self, event: &Event, comment: &Commented) -> Result<(), Failure> {
        // Any comment on a linked issue can hold an unticked task, so the spec is checked again even with no command.
        if !comment.on_pull {
            self.sync_linked(event, comment.number).await?;
        }
        if commands(&comment.body, None).is_empty() {
            return Ok(());
        }
        let text = self.table.once(&event.answer_key(), CLAIM, self.execute_comment(event, comment)).await?;
        if text.is_empty() { Ok(()) } else { self.reply(event, comment.number, comment.review_thread, text).await }
    }

    /// Returns the reply, which may be empty. The pull request and the writer's access are read from GitHub once.
    async fn execute_comment(&self, event: &Event, comment: &Commented) -> Result<String, Failure> {
        let &Commented { number, on_pull, is_bot, ref login, ref body, .. } = comment;
        let given = commands(body, self.finding_of_thread(event, comment).await?);
        let target = Target::pull(&event.repository, number);
        let (mut synced, mut access) = (None, Access::Read);
        let needs_github = given.iter().any(|(_, command)| command.as_ref().is_ok_and(|it| *it != Command::Help));
        if on_pull && (needs_github || is_bot) {
            synced = Some(self.sync(event, number, SyncOptions::default()).await?);
        }
        // A bot decides nothing, whatever its access.
        if needs_github && !is_bot {
            access = self.access(&event.repository, login).await?;
        }
        let actor = |why: &str| Actor { act: act(event, login, why, false), access, is_bot };
        // A bot that has no part in the pull request gets no answer, since it might answer that in turn.
        let has_part = |synced: &Synced| synced.run.iter().any(|run| actor("").may_ask(run, &synced.pull).is_ok());
        if is_bot && !synced.as_ref().is_some_and(has_part) {
            return Ok(String::new());
        }
        let (are_several, mut answers) = (given.len() > 1, Vec::new());
        for (place, (line, command)) in (1..).zip(given) {
            let actor = actor(command.as_ref().map_or("", reason));
            let done = match (&command, &synced) {
                (Err(why), _) => NotDone::refused(why),
                (Ok(Command::Help), _) => Ok(HELP.into()),
                (Ok(command), Some(synced)) => {
                    let execute = Box::pin(self.execute_on_pull(event, synced, &actor, command));
                    self.resume_or(event, &target, &actor.act, command, execute).await
                }
                (Ok(command), None) => self.execute_on_issue(event, comment, &actor, command).await,
            };
            let answer = NotDone::answer(done)?;
            let answer = answer.map_err(|why| if are_several { format!("{why} (command {place})") } else { why });
            // A dispute that is taken up is answered by its ruling.
            let is_answered_later = matches!(command, Ok(Command::Dispute { .. })) && answer.is_ok();
            let answer = worded(answer);
            self.audit(event, &target, actor.act, &line, &answer).await?;
            answers.extend((!is_answered_later).then_some(answer));
        }
        Ok(answers.join("\n\n"))
    }

    /// The finding that a comment's thread is about, if Gavel started that thread.
    async fn finding_of_thread(&self, event: &Event, comment: &Commented) -> Result<Option<FindingId>, Failure> {
        let Some(thread) = comment.review_thread else { return Ok(None) };
        let first = self.repo(&event.repository).thread_comment(thread).await?;
        let Some(first) = first.filter(|first| first.user.as_ref().is_some_and(|user| user.is_bot)) else {
            return Ok(None);
        };
        let threads = FindingThread::list(&self.table, &Target::pull(&event.repository, comment.number)).await?;
        let is_it = |known: &FindingThread| {
            (&known.path, Some(known.line)) == (&first.path, first.original_line)
                && first.body.starts_with(&format!("**{}**", known.finding))
        };
        Ok(threads.into_iter().find(is_it).map(|thread| thread.finding))
    }

    /// The operator's command applies only while the pull request still has the change of the run that it names.
    pub(crate) async fn operator_command(
        &self,
        event: &Event,
        run: &RunId,
        who: &str,
        command: &Command,
    ) -> Result<(), Failure> {
        let execute_command = async {
            let named = Run::load(&self.table, run).await?;
            let actor = Actor { act: act(event, who, reason(command), true), access: Access::Admin, is_bot: false };
            let execute = Box::pin(self.execute_on_run(event, &named, &actor, command));
            let answer = NotDone::answer(self.resume_or(event, &named.target, &actor.act, command, execute).await)?;
            self.table.put(&event.refusal_key(), &answer.is_err(), Retention::Source).await?;
            let answer = worded(answer);
            self.audit(event, &named.target, actor.act, &described(command), &answer).await?;
            Ok(answer)
        };
        self.table.once(&event.answer_key(), CLAIM, execute_command).await.map(drop)
    }

    /// Reads the record again, since an earlier command of the same comment may have changed it.
    async fn execute_on_pull(&self, event: &Event, synced: &Synced, actor: &Actor, command: &Command) -> Done {
        let pull = &Pull::load(&self.table, &synced.target).await?;
        let Some(run) = &self.run(pull.run.as_ref().filter(|_| pull.state == PullState::Open)).await? else {
            return NotDone::refused("the pull request is closed");
        };
        // The operator's command has no time at which it was written, so nothing else would notice a push.
        if actor.act.operator && pull.position() != synced.pull.position() {
            return NotDone::refused(MOVED);
        }
        self.execute_command(&CommandContext { event, actor, run, pull, texts: &synced.texts }, command).await
    }

    async fn execute_on_run(&self, event: &Event, named: &Run, actor: &Actor, command: &Command) -> Done {
        if scope(&named.target.repository) != scope(&event.repository) {
            return NotDone::refused("that run is of another repository");
        }
        if *command == Command::Retry {
            return Ok(retried(self.retry(event, named, None).await?));
        }
        let Some(number) = named.target.number() else { return NotDone::refused("that run is not of a pull request") };
        let synced = self.sync(event, number, SyncOptions::default()).await?;
        let is_same =
            |run: &Run| (&run.head, &run.base_branch, &run.base) == (&named.head, &named.base_branch, &named.base);
        if !synced.run.as_ref().is_some_and(is_same) {
            return NotDone::refused(MOVED);
        }
        self.execute_on_pull(event, &synced, actor, command).await
    }
}

fn reason(command: &Command) -> &str {
    match command {
        Command::Waive { reason, .. }
        | Command::Dispute { reason, .. }
        | Command::Override { reason }
        | Command::ApprovePull { reason } => reason,
        Command::ApprovePlan | Command::ApproveSpec | Command::Retry | Command::Explain | Command::Help => "",
    }
}

fn described(command: &Command) -> String {
    match command {
        Command::Waive { finding, .. } => return format!("gavel waive {finding}"),
        Command::Dispute { finding, .. } => return format!("gavel dispute {finding}"),
        Command::Override { .. } => "gavel override",
        Command::ApprovePlan => "gavel approve plan",
        Command::ApproveSpec => "gavel approve spec",
        Command::ApprovePull { .. } => "gavel approve",
        Command::Retry => "gavel redrive",
        Command::Explain => "gavel explain",
        Command::Help => "gavel help",
    }
    .into()
}
