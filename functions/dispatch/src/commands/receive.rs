//! Commands and approvals. Each is carried out once, answered, and audited with who, when and why.

use gavel_pipeline::{Failure, Retention, RunId};
use gavel_plan::CLAIM;
use gavel_records::{Command, Commented, Event, FindingThread, Run, Target, scope};
use gavel_verdict::{Act, FindingId};

use crate::Dispatch;
use crate::commands::answer::{Answer, HELP, worded};
use crate::commands::execute::retried;
use crate::commands::parse::commands;
use crate::context::act;
use crate::sync::pull::SyncOptions;

impl Dispatch {
    pub(crate) async fn commented(&self, event: &Event, comment: &Commented) -> Result<(), Failure> {
        let &Commented { number, on_pull, ref login, ref body, ref description, .. } = comment;
        // With or without a command, it may be an open comment.
        if !on_pull {
            self.sync_linked(event, number).await?;
        }
        if commands(body, None).is_empty() {
            return Ok(());
        }
        let execute_all = async {
            let mut answers = Vec::new();
            let given = commands(body, self.finding_of_thread(event, comment).await?);
            let are_several = given.len() > 1;
            for (place, (line, command)) in (1..).zip(given) {
                let actor = act(event, login, command.as_ref().map_or("", reason), false);
                let is_dispute = matches!(command, Ok(Command::Dispute { .. }));
                let answer = match command {
                    Err(why) => Err(why),
                    Ok(Command::Help) => Ok(HELP.into()),
                    Ok(command) if on_pull => self.execute_on_pull(event, number, actor.clone(), &command).await?,
                    Ok(command) => self.execute_on_issue(event, number, login, description, &command).await?,
                };
                let answer = answer.map_err(|why| if are_several { format!("{why} (command {place})") } else { why });
                // A dispute that is taken up is answered by its ruling.
                let (is_answered_later, answer) = (is_dispute && answer.is_ok(), worded(answer));
                self.audit(event, &Target::pull(&event.repository, number), actor, &line, &answer).await?;
                answers.extend((!is_answered_later).then_some(answer));
            }
            Ok(answers.join("\n\n"))
        };
        let text = self.table.once(&event.answer_key(), CLAIM, execute_all).await?;
        if text.is_empty() { Ok(()) } else { self.reply(event, number, comment.review_thread, text).await }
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
    pub(crate) async fn ordered(
        &self,
        event: &Event,
        run: &RunId,
        who: &str,
        command: &Command,
    ) -> Result<(), Failure> {
        let execute_command = async {
            let (named, actor) = (Run::load(&self.table, run).await?, act(event, who, reason(command), true));
            let execute = Box::pin(self.execute_on_run(event, &named, actor.clone(), command));
            let answer = self.resume_or(event, &named.target, &actor, command, execute).await?;
            self.table.put(&event.refusal_key(), &answer.is_err(), Retention::Source).await?;
            let answer = worded(answer);
            self.audit(event, &named.target, actor, &described(command), &answer).await?;
            Ok(answer)
        };
        self.table.once(&event.answer_key(), CLAIM, execute_command).await.map(drop)
    }

    async fn execute_on_pull(
        &self,
        event: &Event,
        number: u64,
        actor: Act,
        command: &Command,
    ) -> Result<Answer, Failure> {
        let synced = self.sync(event, number, SyncOptions::default()).await?;
        let execute = Box::pin(self.execute_command(event, &synced, actor.clone(), command));
        self.resume_or(event, &synced.target, &actor, command, execute).await
    }

    async fn execute_on_run(
        &self,
        event: &Event,
        named: &Run,
        actor: Act,
        command: &Command,
    ) -> Result<Answer, Failure> {
        if scope(&named.target.repository) != scope(&event.repository) {
            return Ok(Err("that run is of another repository".into()));
        }
        if *command == Command::Retry {
            return Ok(retried(self.retry(event, named, None).await?));
        }
        let Some(number) = named.target.number() else { return Ok(Err("that run is not of a pull request".into())) };
        let synced = self.sync(event, number, SyncOptions::default()).await?;
        let is_same =
            |run: &Run| (&run.head, &run.base_branch, &run.base) == (&named.head, &named.base_branch, &named.base);
        if !synced.run.as_ref().is_some_and(is_same) {
            return Ok(Err("the pull request has changed since that run; use the command on its newest check".into()));
        }
        self.execute_command(event, &synced, actor, command).await
    }
}

fn reason(command: &Command) -> &str {
    match command {
        Command::Waive { reason, .. }
        | Command::Dispute { reason, .. }
        | Command::Override { reason }
        | Command::ApprovePull { reason } => reason,
        _ => "",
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
