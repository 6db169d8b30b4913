//! What every part of `dispatch` works with.

use std::sync::Arc;

use gavel_app::{Grant, Persona};
use gavel_github::{GitHub, Repo};
use gavel_pipeline::{Envelope, Failure, Queue, Repository, RunId, Stage, Table};
use gavel_plan::{Planner, Settings};
use gavel_records::{Audit, CommentJob, Event, Run, Target};
use gavel_verdict::Act;

use crate::github_source::OnGitHub;

pub struct Dispatch {
    pub(crate) table: Table,
    pub(crate) queue: Arc<dyn Queue>,
    pub(crate) github: GitHub,
    pub(crate) settings: Arc<Settings>,
    pub(crate) planner: Planner,
}

impl Dispatch {
    pub fn new(table: Table, queue: Arc<dyn Queue>, github: GitHub, settings: Settings) -> Self {
        let settings = Arc::new(settings);
        let sources = Arc::new(OnGitHub { github: github.clone(), table: table.clone() });
        let planner = Planner { table: table.clone(), queue: queue.clone(), settings: settings.clone(), sources };
        Self { table, queue, github, settings, planner }
    }

    pub(crate) fn repo(&self, repository: &Repository) -> Repo {
        self.github.repo(repository, Persona::Gatekeeper, Grant::Read)
    }

    pub(crate) async fn nudge(&self, stage: Stage, run: &RunId) -> Result<(), Failure> {
        self.queue.send(&[Envelope::nudge(stage, run)]).await
    }

    pub(crate) async fn run(&self, id: Option<&RunId>) -> Result<Option<Run>, Failure> {
        if let Some(id) = id { Run::find(&self.table, id).await } else { Ok(None) }
    }

    pub(crate) async fn default_branch(&self, event: &Event) -> Result<String, Failure> {
        let repository = self.repo(&event.repository).repository().await?;
        repository
            .map(|found| found.default_branch)
            .ok_or_else(|| Failure::permanent("GitHub does not show the repository"))
    }

    pub(crate) async fn audit(
        &self,
        event: &Event,
        target: &Target,
        act: Act,
        what: &str,
        answer: &str,
    ) -> Result<(), Failure> {
        Audit { act, what: what.into(), answer: answer.into() }.record(&self.table, target, &event.id).await
    }

    pub(crate) async fn reply(
        &self,
        event: &Event,
        number: u64,
        review_thread: Option<u64>,
        text: String,
    ) -> Result<(), Failure> {
        let reply = CommentJob::Reply { repository: event.repository.clone(), number, review_thread, text };
        reply.send(&event.id.as_run(), &self.table, &*self.queue).await
    }

    /// Has `aggregate` apply what people have decided to the run's facts.
    pub(crate) async fn revise(&self, run: Option<&RunId>) -> Result<(), Failure> {
        if let Some(run) = run { self.nudge(Stage::Aggregate, run).await } else { Ok(()) }
    }
}

pub(crate) fn act(event: &Event, who: &str, why: &str, operator: bool) -> Act {
    Act { who: who.into(), when: event.at.to_string(), why: why.into(), operator, ..Act::default() }
}

pub(crate) fn push_new<T: Clone + PartialEq>(list: &mut Vec<T>, item: &T) {
    if !list.contains(item) {
        list.push(item.clone());
    }
}
