//! Shows on GitHub that an event could not be handled.

use gavel_pipeline::{Failure, RunId, Stage};
use gavel_records::{Event, EventKind, Halt, Hint, Origin, Progress, Pull, Run, Subject, Target};
use gavel_verdict::Policy;

use crate::context::push_new;
use crate::{Dispatch, check_name};

impl Dispatch {
    pub(crate) async fn show_failure(&self, event: &Event, failure: &Failure) -> Result<(), Failure> {
        let (subject, hint) = match &event.kind {
            EventKind::Pull { number, hint, .. } => (Subject::Pull(*number), hint.as_ref()),
            EventKind::Review(reviewed) => (Subject::Pull(reviewed.number), None),
            EventKind::LateBlocker { number, .. } => (Subject::Pull(*number), None),
            EventKind::Group { hint, destroyed: false } => (Subject::Group(hint.head.clone()), Some(hint)),
            EventKind::Comment(comment) => {
                let text = format!("That command could not be carried out: {failure}");
                return self.reply(event, comment.number, comment.review_thread, text).await;
            }
            EventKind::AppealEnded { run, finding, review_thread, .. } => {
                let Some(number) = Run::load(&self.table, run).await?.target.number() else { return Ok(()) };
                let text = gavel_appeals::no_ruling(*finding, Some(&failure.message));
                return self.reply(event, number, *review_thread, text).await;
            }
            EventKind::Issue { number } => {
                for pull in self.linked_pulls(event, *number).await? {
                    self.halt(Target::pull(&event.repository, pull), None, event, failure).await?;
                }
                return Ok(());
            }
            _ => return Ok(()),
        };
        self.halt(Target { repository: event.repository.clone(), subject }, hint, event, failure).await
    }

    /// Holds the current run or, if the event was about another head or base, a placeholder run made for the purpose.
    async fn halt(&self, target: Target, hint: Option<&Hint>, event: &Event, failure: &Failure) -> Result<(), Failure> {
        let pull = Pull::load(&self.table, &target).await?;
        let halt = Halt::at(Stage::Dispatch, failure);
        let is_current = |hint: &Hint| (&hint.head, &hint.base_branch) == (&pull.head, &pull.base_branch);
        if let Some(run) = pull.run.as_ref().filter(|_| hint.is_none_or(|hint| hint.head == pull.head)) {
            Progress::halt(&self.table, &*self.queue, run, halt.clone()).await?;
        }
        let Some(hint) = hint.filter(|hint| !is_current(hint)).cloned() else { return Ok(()) };
        let policy = self.run(pull.run.as_ref()).await?.map(|run| run.policy).unwrap_or_else(Policy::default);
        let id = RunId::of(&("stray", &event.id));
        let run = Run {
            origin: Origin::App(check_name(&policy, &hint.base_branch, &hint.default_branch)),
            is_placeholder: true,
            ..self.settings.new_run(id, target, hint.head, hint.base_branch, policy, self.table.now())
        };
        run.record(&self.table).await?;
        Pull::update(&self.table, &run.target, |pull| push_new(&mut pull.placeholders, &run.id)).await?;
        Progress::halt(&self.table, &*self.queue, &run.id, halt).await
    }
}
