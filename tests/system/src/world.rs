//! One deployment and one GitHub. Nothing happens until a test lets it, one message at a time, oldest first.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gavel_app::Redelivery;
use gavel_fakes::github::{Edit, FakeGitHub, FakePull, FakeRepo};
use gavel_pipeline::{Clock, Delivery, Disposition, Failure, RunId, Stage, Table, Time};
use gavel_plan::Settings;
use gavel_records::{Pull, Target};
use gavel_sweep::{Sweep, Swept};

use crate::role::table_for;
use crate::{
    MemoryQueue, MemoryStore, Message, POLICY, Ports, ScriptedModel, Stages, TestClock, default_settings, locked,
    redelivery,
};

/// More than this, and the stages are passing messages round for ever.
const MAX_DELIVERIES: usize = 100_000;

pub struct Setup {
    pub settings: Settings,
    /// An App for each persona, not one for all.
    pub four_apps: bool,
}

pub struct World {
    pub github: FakeGitHub,
    /// `acme/widgets`, with `admin` acting. Others come from `github.repository`; each owner is an installation.
    pub repo: FakeRepo,
    /// The same repository, with `author` acting.
    pub author: FakeRepo,
    pub model: Arc<ScriptedModel>,
    pub clock: Arc<TestClock>,
    pub store: Arc<MemoryStore>,
    pub table: Table,
    pub queue: Arc<MemoryQueue>,
    pub stages: Stages,
    redelivery: Arc<dyn Redelivery>,
    paused: Mutex<BTreeSet<Stage>>,
}

impl World {
    pub fn start() -> Self {
        Self::with(|_| {})
    }

    pub fn with(adjust: impl FnOnce(&mut Setup)) -> Self {
        fastrand::seed(1);
        let mut setup = Setup { settings: default_settings(), four_apps: false };
        adjust(&mut setup);
        let (clock, store) = (Arc::new(TestClock::default()), Arc::new(MemoryStore::default()));
        let github = if setup.four_apps { FakeGitHub::with_four_apps } else { FakeGitHub::new }(clock.clone());
        let (table, queue) = (Table::new(store.clone(), clock.clone()), Arc::new(MemoryQueue::new(clock.clone())));
        let model = Arc::new(ScriptedModel::default());
        let ports = Ports { table: table.clone(), queue: queue.clone(), github: github.client(), model: model.clone() };
        let (stages, repo) = (Stages::new(ports, setup.settings), github.repository("acme/widgets"));
        let (author, redelivery) = (repo.by("author"), redelivery::by_token_function(&github, clock.clone()));
        Self { github, repo, author, model, clock, store, table, queue, stages, redelivery, paused: Mutex::default() }
    }

    /// Commits a policy to `main`.
    pub fn policy(&self, toml: &str) {
        self.repo.commit("main", [(POLICY, toml)]);
    }

    /// For a test that follows one reviewer's calls.
    pub fn without_intent() -> Self {
        let world = Self::start();
        world.policy("intent = false");
        world
    }

    /// The author opens a pull request, and Gavel does all that follows.
    pub async fn opens(&self, edits: impl IntoIterator<Item = impl Into<Edit>>) -> FakePull {
        let pull = self.author.open_pull(edits);
        self.drain().await;
        pull
    }

    pub async fn pushes(&self, pull: &FakePull, edits: impl IntoIterator<Item = impl Into<Edit>>) {
        pull.push(edits);
        self.drain().await;
    }

    /// The current run of a pull request of `acme/widgets`.
    pub async fn run_of(&self, pull: &FakePull) -> RunId {
        let record = Pull::load(&self.table, &Target::pull(&self.repo.repository(), pull.number)).await;
        record.ok().and_then(|record| record.run).expect("the pull request has a run")
    }

    /// Delivers webhooks and messages until none is left but a paused stage's. The clock jumps over each wait.
    pub async fn drain(&self) {
        self.work(Time(u64::MAX), || false).await;
    }

    /// Stops before the first message at which `done` holds, which it must.
    pub async fn drain_until(&self, done: impl Fn() -> bool) {
        self.work(Time(u64::MAX), &done).await;
        assert!(done(), "the queues ran empty first");
    }

    /// Delivers what falls due within `span`, and leaves the clock at its end.
    pub async fn drain_for(&self, span: Duration) {
        let end = self.clock.now() + span;
        self.work(end, || false).await;
        self.clock.reach(end);
    }

    /// The stage's messages wait on its queue.
    pub fn pause(&self, stage: Stage) {
        locked(&self.paused).insert(stage);
    }

    pub fn resume(&self, stage: Stage) {
        locked(&self.paused).remove(&stage);
    }

    pub async fn deliver_webhooks(&self) {
        for webhook in self.github.take_webhooks() {
            self.github.record_delivery(&webhook, self.stages.receive(&webhook).await);
        }
    }

    /// The webhooks that are on their way get no answer.
    pub fn lose_webhooks(&self) {
        self.github.take_webhooks().iter().for_each(|webhook| self.github.record_delivery(webhook, 0));
    }

    /// One sweep. What it sets moving is not drained.
    pub async fn sweep(&self) -> Result<Swept, Failure> {
        Sweep { table: table_for("sweep", &self.table), queue: self.queue.clone(), redelivery: self.redelivery.clone() }
            .sweep()
            .await
    }

    async fn work(&self, end: Time, done: impl Fn() -> bool) {
        for _ in 0..MAX_DELIVERIES {
            self.deliver_webhooks().await;
            let Some(Message { envelope, receives, visible }) = (!done()).then(|| self.take_next(end)).flatten() else {
                return;
            };
            self.clock.reach(visible);
            let delivery = Delivery { envelope, receives: receives + 1 };
            if let Disposition::Again(wait) = self.stages.deliver(&delivery).await {
                let Delivery { envelope, receives } = delivery;
                self.queue.waiting().push(Message { envelope, receives, visible: self.clock.now() + wait });
            }
        }
        panic!("the queues never ran empty: {:?}", self.queue.waiting().first());
    }

    fn take_next(&self, end: Time) -> Option<Message> {
        let (paused, mut waiting) = (locked(&self.paused), self.queue.waiting());
        let due = waiting.iter().enumerate().filter(|(_, message)| !paused.contains(&message.envelope.stage));
        let (index, _) =
            due.filter(|(_, message)| message.visible <= end).min_by_key(|(_, message)| message.visible)?;
        Some(waiting.remove(index))
    }
}
