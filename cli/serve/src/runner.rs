//! Does for a server what SQS and Lambda do for a stack: hands each message to its stage until it is done.
//!
//! A message stays in the store until then, with when it is due and how often it was received, so a restart loses
//! neither the work nor its wait.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use gavel_local::Message;
use gavel_pipeline::{
    Clock, Delivery, Disposition, MAX_RECEIVES, Patience, Queue, Stage, SystemClock, Worker, deliver,
};
use tokio::runtime::Handle;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tracing::Instrument;

use crate::schedule::Schedule;
use crate::store::ServerStore;

/// How soon a wait that has ended, or a message from an operator's command, is noticed.
const POLL: Duration = Duration::from_millis(200);
/// After this many receives a message is a dead letter, even if its stage can't record the failure.
const LAST_RECEIVE: u32 = MAX_RECEIVES + 5;
const AFTER_A_CRASH: Duration = Duration::from_mins(1);

pub(crate) struct Runner {
    store: Arc<ServerStore>,
    workers: Vec<Arc<dyn Worker>>,
    threads: Handle,
    schedule: Schedule,
    last_read: i64,
    running: JoinSet<(Message, Disposition)>,
}

impl Runner {
    /// `jobs` is how many reviewers may be asked at once.
    pub fn new(store: Arc<ServerStore>, workers: Vec<Arc<dyn Worker>>, threads: Handle, jobs: usize) -> Self {
        let schedule = Schedule::new(|stage| match stage {
            Stage::Review => jobs,
            // These hold a whole change or a repository's listing in memory.
            Stage::Dispatch | Stage::Lookup | Stage::Aggregate => 8,
            Stage::Post => 16,
            // A task keeps its place while its summary is drafted, and a verdict should not wait for that.
            Stage::Decide => 64,
        });
        Self { store, workers, threads, schedule, last_read: 0, running: JoinSet::new() }
    }

    /// Starts no further task once it is dropped.
    pub async fn run(&mut self) -> ! {
        loop {
            let store = &self.store;
            for message in store.until_done(async || store.sqlite.messages_after(self.last_read)).await {
                self.last_read = message.id;
                self.add(message).await;
            }
            while let Some(message) = self.schedule.start(SystemClock.now()) {
                self.start(message);
            }
            tokio::select! {
                () = self.store.arrival.notified() => {}
                () = sleep(POLL) => {}
                Some(ended) = self.running.join_next() => {
                    let (message, disposition) = ended.expect("a task catches its stage's panic");
                    self.schedule.end(&message);
                    if disposition != Disposition::Done {
                        self.add(message).await;
                    }
                }
            }
        }
    }

    /// Gives the running tasks some time to end, and drops the rest. Returns how many the next start must do again.
    pub async fn stop(mut self, grace: Duration) -> usize {
        let _ = timeout(grace, async { while self.running.join_next().await.is_some() {} }).await;
        self.running.len()
    }

    async fn add(&mut self, message: Message) {
        if let Some(copy) = self.schedule.add(message) {
            self.store.until_done(async || self.store.sqlite.delete_message(copy)).await;
        }
    }

    fn start(&mut self, message: Message) {
        let Message { envelope, subject, .. } = &message;
        let worker = self.workers.iter().find(|worker| worker.stage() == envelope.stage);
        let worker = worker.expect("every stage has a worker").clone();
        let span = tracing::info_span!("message", subject, stage = envelope.stage.name(), run = envelope.run.as_str());
        self.running.spawn_on(handle(self.store.clone(), worker, message).instrument(span), &self.threads);
    }
}

async fn handle(store: Arc<ServerStore>, worker: Arc<dyn Worker>, mut message: Message) -> (Message, Disposition) {
    // The receive is counted first, so that a message that kills the server can't do so for ever.
    message.receives += 1;
    store.until_done(async || store.sqlite.update_message(&message)).await;
    let delivery = Delivery { envelope: message.envelope.clone(), receives: message.receives };
    let disposition = if delivery.receives > LAST_RECEIVE {
        tracing::error!("given up, since it never ends");
        store.dead_letter(&delivery.envelope).await.map_or(Disposition::Again(AFTER_A_CRASH), |()| Disposition::Done)
    } else {
        attempt(&*worker, &*store, &delivery).await
    };
    match disposition {
        Disposition::Done => store.until_done(async || store.sqlite.delete_message(message.id)).await,
        Disposition::Again(wait) => {
            message.due = SystemClock.now() + wait;
            store.until_done(async || store.sqlite.update_message(&message)).await;
        }
    }
    (message, disposition)
}

async fn attempt(worker: &dyn Worker, queue: &dyn Queue, delivery: &Delivery) -> Disposition {
    let work = AssertUnwindSafe(deliver(worker, queue, delivery, Patience::DEPLOYED)).catch_unwind();
    match timeout(time_limit(worker.stage()), work).await {
        Ok(Ok(disposition)) => return disposition,
        Ok(Err(_)) => tracing::error!("the task crashed, and will be tried again"),
        Err(_) => tracing::error!("the task ran out of time, and will be tried again"),
    }
    Disposition::Again(AFTER_A_CRASH)
}

/// The time-outs of the functions in `infra/lib/plan.ts`. Each stage's claims are made to outlast its own.
fn time_limit(stage: Stage) -> Duration {
    Duration::from_mins(match stage {
        Stage::Dispatch | Stage::Lookup => 10,
        Stage::Review => 15,
        Stage::Aggregate | Stage::Post => 2,
        Stage::Decide => 1,
    })
}

#[cfg(test)]
mod tests {
    use async_trait::async_trait;
    use gavel_pipeline::{Envelope, Failure, RunId};

    use super::*;
    use crate::Directory;

    enum Broken {
        Panics,
        Hangs,
    }

    #[async_trait]
    impl Worker for Broken {
        fn stage(&self) -> Stage {
            Stage::Post
        }

        async fn work(&self, _: &Delivery) -> Result<(), Failure> {
            match self {
                Broken::Panics => panic!("a bug"),
                Broken::Hangs => std::future::pending().await,
            }
        }

        async fn give_up(&self, envelope: &Envelope, _: &Failure) -> Result<(), Failure> {
            self.work(&Delivery { envelope: envelope.clone(), receives: 0 }).await
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_stage_that_panics_or_hangs_keeps_its_message_until_it_is_a_dead_letter() {
        for worker in [Broken::Panics, Broken::Hangs].map(Arc::new) {
            let directory = tempfile::tempdir().unwrap();
            let store = Arc::new(ServerStore::new(Directory::at(directory.path().into()).open_store().unwrap()));
            store.send(&[Envelope::nudge(Stage::Post, &RunId::of(&1))]).await.unwrap();

            let mut tries = 0;
            while let Some(message) = store.sqlite.messages_after(0).unwrap().pop() {
                assert_eq!((message.receives, message.due > SystemClock.now()), (tries, tries > 0));
                handle(store.clone(), worker.clone(), message).await;
                tries += 1;
            }
            assert_eq!((tries, store.sqlite.dead_letters(Stage::Post).unwrap().len()), (LAST_RECEIVE + 1, 1));
        }
    }
}
