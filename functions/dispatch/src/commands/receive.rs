//! Commands and approvals. Each is carried out once, answered, and audited with who, when and why.

use gavel_pipeline::{Failure, Retention, RunId};
use gavel_plan::CLAIM;
use gavel_records::{Command, CommentJob, Event, Run, Target, scope};
use gavel_verdict::Act;

use crate::Dispatch;
use crate::commands::answer::{Answer, HELP, worded};
use crate::commands::execute::retried;
use crate::commands::parse::commands;
use crate::context::act;
use crate::sync::pull::SyncOptions;

impl Dispatch {
    pub(crate) async fn commented(
        &self,
        event: &Event,
        number: u64,
        on_pull: bool,
        login: &str,
        body: &str,
        thread: &str,
    ) -> Result<(), Failure> {
        let commands = commands(body);
        // With or without a command, it may be an open comment.
        if !on_pull {
            self.sync_linked(event, number).await?;
        }
        if commands.is_empty() {
            return Ok(());
        }
        let execute_all = async {
            let mut answers = Vec::new();
            for (line, command) in commands {
                let actor = act(event, login, command.as_ref().map_or("", reason), false);
                let answer = worded(match command {
                    Err(why) => Err(why),
                    Ok(Command::Help) => Ok(HELP.into()),
                    Ok(command) if on_pull => self.execute_on_pull(event, number, actor.clone(), &command).await?,
                    Ok(command) => self.execute_on_issue(event, number, login, thread, &command).await?,
                });
                self.audit(event, &Target::pull(&event.repository, number), actor, &line, &answer).await?;
                answers.push(answer);
            }
            Ok(answers.join("\n\n"))
        };
        let text = self.table.once(&event.answer_key(), CLAIM, execute_all).await?;
        CommentJob::Reply { repository: event.repository.clone(), number, text }
            .send(&event.id.as_run(), &self.table, &*self.queue)
            .await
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
            let answer = match (named.target.number(), command) {
                _ if scope(&named.target.repository) != scope(&event.repository) => {
                    Err("that run is of another repository".into())
                }
                (_, Command::Retry) => retried(self.retry(event, &named, None).await?),
                (None, _) => Err("that run is not of a pull request".into()),
                (Some(number), _) => {
                    let synced = self.sync(event, number, SyncOptions::default()).await?;
                    if synced.run.as_ref().is_some_and(|run| {
                        (&run.head, &run.base_branch, &run.base) == (&named.head, &named.base_branch, &named.base)
                    }) {
                        self.execute_command(event, &synced, actor.clone(), command).await?
                    } else {
                        Err("the pull request has changed since that run; use the command on its newest check".into())
                    }
                }
            };
            let answer = self.unless_done(answer, &named.target, &actor, command).await?;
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
        let answer = self.execute_command(event, &synced, actor.clone(), command).await?;
        self.unless_done(answer, &synced.target, &actor, command).await
    }
}

fn reason(command: &Command) -> &str {
    match command {
        Command::Waive { reason, .. } | Command::Override { reason } | Command::ApprovePull { reason } => reason,
        _ => "",
    }
}

fn described(command: &Command) -> String {
    match command {
        Command::Waive { finding, .. } => return format!("gavel waive {finding}"),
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
