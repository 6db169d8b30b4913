//! Lambda, SQS and the passing of time. Workers take turns on one thread, one call at a time, in a seeded order.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use gavel_app::Persona;
use gavel_fakes::github::{FakeGitHub, Webhook};
use gavel_github::GitHub;
use gavel_pipeline::{Delivery, Disposition, Stage, Table, Time};
use gavel_sweep::Sweep;
use gavel_system_tests::{MemoryStore, Message, Ports, Stages, default_settings};

use crate::bases::Bases;
use crate::chaos::{Chaos, Mishap, Worker, seconds};
use crate::locked;
use crate::milestone::Milestone;
use crate::oracle::{Oracle, Promise, Violation};
use crate::people::People;
use crate::ports::Shaky;
use crate::store::{Safeguard, ShakyStore};

const BETWEEN_SWEEPS: Duration = Duration::from_mins(5);
/// How much longer than its function's time-out a queue hides a message.
const VISIBILITY_MARGIN: Duration = Duration::from_mins(1);
/// Well short of a run's deadline, so a run that only its deadline would end is caught.
const TIME_TO_RECOVER: Duration = Duration::from_hours(2);

#[derive(Clone, Copy)]
pub struct Options {
    pub seed: u64,
    pub without: Option<Safeguard>,
    pub traced: bool,
}

pub struct Outcome {
    pub violation: Option<Violation>,
    pub struck: BTreeMap<Mishap, u64>,
    pub reached: Vec<Milestone>,
    pub trace: Vec<String>,
}

pub fn simulate(Options { seed, without, traced }: Options) -> Outcome {
    fastrand::seed(seed);
    let chaos = Arc::new(Chaos::new(traced));
    let github = FakeGitHub::new(chaos.clock.clone());
    github.configure(|settings| settings.brief = true);
    let bases = Bases::choose();
    if bases == Bases::StackedWithoutPushEvents || matches!(without, Some(Safeguard::PushEvents)) {
        github.edit_app(github.app(Persona::Gatekeeper).id, |app| app.events.retain(|event| event != "push"));
    }
    let oracle = Arc::new(Oracle::new(chaos.clone(), People::new(github.repository("acme/widgets"), bases)));
    let memory = Arc::new(MemoryStore::default());
    let store = Arc::new(ShakyStore { chaos: chaos.clone(), oracle: oracle.clone(), memory, without });
    let shaky = Arc::new(Shaky::new(chaos.clone(), oracle.clone(), github));

    let table = Table::new(store.clone(), chaos.clock.clone());
    let github = GitHub::new(shaky.github.url(), shaky.clone(), shaky.github.tokens(), chaos.clock.clone());
    let ports = Ports { table: table.clone(), queue: shaky.clone(), github, model: shaky.clone() };
    let mut stages = Stages::new(ports, default_settings());
    stages.lookup.trees = shaky.clone();
    let stages = &stages;
    let sweep = &Sweep { table, queue: shaky.clone(), redelivery: shaky.clone() };
    let (acts, next_sweep) =
        (act_times(chaos.now(), locked(&oracle.people).number_of_acts()), chaos.now() + BETWEEN_SWEEPS);
    let (shaky, store, running) = (&*shaky, &*store, Vec::new());
    let mut scheduler = Scheduler { chaos: &chaos, shaky, store, stages, sweep, running, acts, next_sweep, started: 0 };

    let finished = catch_unwind(AssertUnwindSafe(|| {
        scheduler.come_to_rest();
        oracle.unlock_conversations();
        scheduler.come_to_rest();
        oracle.rerun_holds();
        scheduler.come_to_rest();
        oracle.judge_the_end();
    }));
    oracle.require(finished.is_ok(), Promise::NoPanic, || "see the panic above".into());
    let (violation, struck) = (locked(&oracle.violation).take(), locked(&chaos.struck).clone());
    let reached = Milestone::reached(&locked(&oracle.people));
    let trace = chaos.trace.iter().flat_map(|trace| locked(trace).clone()).collect();
    Outcome { violation, struck, reached, trace }
}

/// When people act, the latest first: within a run's first steps, during its model calls, or after it.
fn act_times(mut time: Time, acts: u8) -> Vec<Time> {
    let pauses = (0..acts).map(|_| seconds(0..=fastrand::choice([1, 15, 60, 400]).expect("a pause")));
    let mut times: Vec<_> = pauses.map(|pause| (time = time + pause, time).1).collect();
    times.reverse();
    times
}

/// As the stack sets them.
fn time_out(stage: Stage) -> Duration {
    Duration::from_secs(match stage {
        Stage::Dispatch | Stage::Lookup => 600,
        Stage::Review => 900,
        Stage::Aggregate | Stage::Post => 120,
        Stage::Decide => 60,
    })
}

enum Job {
    Intake(Webhook),
    Message(Message),
    Sweep,
}

struct Invocation<'a> {
    worker: Worker,
    job: Job,
    times_out: Time,
    work: Pin<Box<dyn Future<Output = Disposition> + 'a>>,
}

struct Scheduler<'a> {
    chaos: &'a Chaos,
    shaky: &'a Shaky,
    store: &'a ShakyStore,
    stages: &'a Stages,
    sweep: &'a Sweep,
    running: Vec<Invocation<'a>>,
    acts: Vec<Time>,
    next_sweep: Time,
    started: usize,
}

impl Scheduler<'_> {
    /// Runs until nothing is left to do and the mishaps have stopped, or a promise is broken.
    fn come_to_rest(&mut self) {
        let (chaos, oracle) = (self.chaos, &self.shaky.oracle);
        let limit = chaos.now().max(chaos.calm) + TIME_TO_RECOVER;
        while locked(&oracle.violation).is_none() {
            oracle.require(chaos.now() < limit, Promise::EveryRunEnds, || format!("{:?}", self.shaky.queue.waiting()));
            self.start_what_is_due();
            let awake = (0..self.running.len()).filter(|index| self.running[*index].due() <= chaos.now());
            if let Some(index) = fastrand::choice(awake.collect::<Vec<_>>()) {
                self.give_a_turn(index);
            } else if let Some(time) = self.next_event() {
                chaos.clock.reach(time.min(self.next_sweep));
            } else {
                return chaos.clock.reach(chaos.calm);
            }
        }
    }

    fn next_event(&self) -> Option<Time> {
        let has_open_run = self.store.memory.items().keys().any(|key| key.partition == "open");
        let sweep = (has_open_run || !locked(&self.shaky.undelivered).is_empty()).then_some(self.next_sweep);
        let message = self.shaky.queue.waiting().iter().map(|message| message.visible).min();
        let webhook = locked(&self.shaky.webhooks).iter().map(|(arrival, _)| *arrival).min();
        let worker = self.running.iter().map(Invocation::due).min();
        [sweep, message, webhook, worker, self.acts.last().copied()].into_iter().flatten().min()
    }

    fn start_what_is_due(&mut self) {
        let (now, shaky) = (self.chaos.now(), self.shaky);
        *self.chaos.running() = Worker::default();
        if self.acts.pop_if(|time| *time <= now).is_some() {
            let said = locked(&shaky.oracle.people).act(now);
            self.chaos.note(|| format!("== {said}"));
        }
        shaky.send_webhooks(shaky.github.take_webhooks());
        let mut jobs = Vec::new();
        jobs.extend(locked(&shaky.webhooks).extract_if(.., |(at, _)| *at <= now).map(|(_, hook)| Job::Intake(hook)));
        jobs.extend(shaky.queue.waiting().extract_if(.., |message| message.visible <= now).map(Job::Message));
        if self.next_sweep <= now {
            self.next_sweep = now + BETWEEN_SWEEPS;
            jobs.push(Job::Sweep);
        }
        jobs.into_iter().for_each(|job| self.start(job));
    }

    fn start(&mut self, mut job: Job) {
        let (now, stages, sweep) = (self.chaos.now(), self.stages, self.sweep);
        let ending = |succeeded| if succeeded { Disposition::Done } else { Disposition::Again(Duration::ZERO) };
        self.started += 1;
        let mut worker = Worker { id: self.started, started: now, ..Worker::default() };
        let (span, work): (_, Pin<Box<dyn Future<Output = _>>>) = match &mut job {
            Job::Intake(webhook) => {
                let webhook = webhook.clone();
                (Duration::from_secs(20), Box::pin(async move { ending(stages.receive(&webhook).await < 300) }))
            }
            Job::Sweep => (Duration::from_secs(240), Box::pin(async move { ending(sweep.sweep().await.is_ok()) })),
            Job::Message(Message { envelope, receives, visible }) => {
                let span = time_out(envelope.stage);
                (*receives, *visible) = (*receives + 1, now + span + VISIBILITY_MARGIN);
                worker.envelope = Some(envelope.clone());
                self.chaos.note(|| format!("w{} is {} of {}, try {receives}", worker.id, envelope.stage, envelope.run));
                let delivery = Delivery { envelope: envelope.clone(), receives: *receives };
                (span, Box::pin(async move { stages.deliver(&delivery).await }))
            }
        };
        self.running.push(Invocation { worker, job, times_out: now + span, work });
    }

    fn give_a_turn(&mut self, index: usize) {
        let (chaos, invocation) = (self.chaos, &mut self.running[index]);
        chaos.clock.advance(Duration::from_millis(fastrand::u64(0..=8)));
        self.store.maybe_expire_a_claim();
        std::mem::swap(&mut *chaos.running(), &mut invocation.worker);
        let is_in_time = chaos.now() < invocation.times_out;
        let polled = is_in_time.then(|| invocation.work.as_mut().poll(&mut Context::from_waker(Waker::noop())));
        let is_killed = chaos.running().killed;
        let ending = match polled {
            Some(Poll::Pending) if !is_killed => return std::mem::swap(&mut *chaos.running(), &mut invocation.worker),
            Some(Poll::Ready(disposition)) if !chaos.strikes(Mishap::NotAcknowledged) => Some(disposition),
            _ => None,
        };
        chaos.note(|| format!("ends: {ending:?}"));
        match (self.running.swap_remove(index).job, ending) {
            (Job::Sweep, _) | (_, Some(Disposition::Done)) => {}
            (Job::Intake(webhook), _) => locked(&self.shaky.undelivered).push(webhook),
            (Job::Message(message), Some(Disposition::Again(wait))) => {
                self.shaky.queue.waiting().push(Message { visible: chaos.now() + wait, ..message });
            }
            (Job::Message(message), None) => self.shaky.queue.waiting().push(message),
        }
    }
}

impl Invocation<'_> {
    fn due(&self) -> Time {
        self.worker.wakes.min(self.times_out)
    }
}
