//! Work that stands still while a push overtakes it.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use gavel_fakes::github::FakePull;
use gavel_pipeline::{
    Delivery, Disposition, Envelope, Expect, Failure, Item, Key, Queue, RunId, Stage, Store, Table, Time, Written,
};
use gavel_system_tests::{MemoryStore, Ports, Shown, Stages, World, approve, default_settings, high, low};
use tokio::sync::{Notify, Semaphore};

const PATH: &str = "src/a.rs";
const BUG: &str = "let total = price - fee;";

/// Holds up each read of a key that `stalls_at` picks, until it is let go.
struct Stalling {
    store: Arc<MemoryStore>,
    stalls_at: fn(&Key) -> bool,
    reached: Notify,
    barrier: Semaphore,
}

#[async_trait]
impl Store for Stalling {
    async fn get(&self, key: &Key) -> Result<Option<Item>, Failure> {
        if (self.stalls_at)(key) {
            self.reached.notify_one();
            let _closed = self.barrier.acquire().await;
        }
        self.store.get(key).await
    }

    async fn put(&self, key: &Key, item: Item, expect: Expect) -> Result<Written, Failure> {
        self.store.put(key, item, expect).await
    }

    async fn delete(&self, key: &Key) -> Result<(), Failure> {
        self.store.delete(key).await
    }

    async fn list(&self, partition: &str, prefix: &str) -> Result<Vec<(String, Item)>, Failure> {
        self.store.list(partition, prefix).await
    }

    async fn add(&self, key: &Key, amount: i64, ceiling: i64, expires: Time) -> Result<Option<i64>, Failure> {
        self.store.add(key, amount, ceiling, expires).await
    }
}

/// Gives the envelope to a worker that stands still at that key for as long as `meanwhile` takes.
async fn stall(world: &World, envelope: Envelope, stalls_at: fn(&Key) -> bool, meanwhile: impl Future<Output = ()>) {
    let store = Stalling { store: world.store.clone(), stalls_at, reached: Notify::new(), barrier: Semaphore::new(0) };
    let store = Arc::new(store);
    let (table, queue) = (Table::new(store.clone(), world.clock.clone()), world.queue.clone());
    let ports = Ports { table, queue, github: world.github.client(), model: world.model.clone() };
    let (stages, delivery) = (Stages::new(ports, default_settings()), Delivery { envelope, receives: 1 });
    let mut work = pin!(stages.deliver(&delivery));
    tokio::select! {
        _ = &mut work => panic!("the worker never stalled"),
        () = store.reached.notified() => meanwhile.await,
    }
    store.barrier.close();
    if work.await != Disposition::Done {
        world.queue.send(std::slice::from_ref(&delivery.envelope)).await.expect("a send");
    }
    world.drain().await;
}

/// Runs the pull request up to a stage, and takes a message for that stage off its queue.
async fn up_to(world: &World, stage: Stage, pull: &FakePull) -> (RunId, Envelope) {
    world.pause(stage);
    world.drain().await;
    let envelope = std::mem::take(&mut *world.queue.waiting()).pop().expect("a message").envelope;
    world.resume(stage);
    (world.run_of(pull).await, envelope)
}

/// The reviewer misses the bug on the new head, and finds it on the old one.
async fn overtaken_by(world: &World, pull: &FakePull, text: &str) {
    world.pushes(pull, [(PATH, text)]).await;
    assert_eq!(pull.conclusion(), "success");
    world.model.finds([high(PATH, BUG)]);
}

/// After `review` has found its run live, and before it asks the model.
fn is_first_answer(key: &Key) -> bool {
    key.sort.starts_with("first#")
}

#[tokio::test]
async fn a_blocker_that_comes_after_the_next_heads_pass_takes_the_pass_back() {
    for earlier in [approve(), approve().with(low(PATH, BUG))] {
        let world = World::start();
        world.policy("intent = false\nthreshold = \"medium\"");
        world.model.answers(earlier);
        let pull = world.author.open_pull([(PATH, format!("{BUG}\n"))]);
        let (_, review) = up_to(&world, Stage::Review, &pull).await;

        stall(&world, review, is_first_answer, overtaken_by(&world, &pull, &format!("{BUG}\nlog(total);\n"))).await;

        pull.assert_gate("failure", "1 blocker");
        assert_eq!(pull.review_states(), ["APPROVED", "CHANGES_REQUESTED"]);
    }
}

#[tokio::test]
async fn a_late_answer_that_needs_repair_gets_none_and_keeps_its_blocker() {
    let world = World::without_intent();
    let pull = world.author.open_pull([(PATH, format!("{BUG}\n"))]);
    let (_, review) = up_to(&world, Stage::Review, &pull).await;

    let meanwhile = async {
        overtaken_by(&world, &pull, &format!("{BUG}\nlog(total);\n")).await;
        let flawed = approve().with(high(PATH, BUG)).with(high(PATH, "invented();"));
        world.model.reviews(move |call| if call.shows("log(total)") { approve() } else { flawed.clone() });
    };
    stall(&world, review, is_first_answer, meanwhile).await;

    pull.assert_gate("failure", "1 blocker");
    assert!(world.model.calls().iter().all(|call| !call.is_repair()));
}

#[tokio::test]
async fn a_late_blocker_outranks_the_waiver_of_a_milder_one() {
    let world = World::without_intent();
    world.model.finds([low(PATH, BUG)]);
    let pull = world.author.open_pull([(PATH, format!("{BUG}\n"))]);
    let (_, review) = up_to(&world, Stage::Review, &pull).await;

    let meanwhile = async {
        world.pushes(&pull, [(PATH, format!("{BUG}\nlog(total);\n"))]).await;
        pull.by("admin").comment("/gavel waive F1 only a nit");
        world.drain().await;
        assert_eq!(pull.conclusion(), "success");
        world.model.finds([high(PATH, BUG)]);
    };
    stall(&world, review, is_first_answer, meanwhile).await;

    assert_eq!(pull.conclusion(), "failure");
}

#[tokio::test]
async fn a_late_blocker_in_code_that_is_gone_is_asked_about_and_leaves_the_pass() {
    let world = World::without_intent();
    world.repo.commit("main", [(PATH, "start();\n")]);
    let pull = world.author.open_pull([(PATH, format!("start();\n{BUG}\n")), ("src/b.rs", "other();\n".into())]);
    let (_, review) = up_to(&world, Stage::Review, &pull).await;

    let overtake = async {
        overtaken_by(&world, &pull, "start();\n").await;
        let fixed = approve().fixed("F1", PATH);
        world.model.reviews(move |call| if call.shows(BUG) { approve().with(high(PATH, BUG)) } else { fixed.clone() });
    };
    stall(&world, review, is_first_answer, overtake).await;

    assert_eq!((pull.conclusion(), pull.listed("findings", "status")), ("success".into(), vec!["fixed".into()]));
}

#[tokio::test]
async fn a_late_answer_with_no_blocker_starts_no_run() {
    let world = World::start();
    world.policy("threshold = \"medium\"");
    let pull = world.author.open_pull([(PATH, format!("{BUG}\n"))]);
    let (_, review) = up_to(&world, Stage::Review, &pull).await;

    let meanwhile = async {
        overtaken_by(&world, &pull, &format!("{BUG}\nlog(total);\n")).await;
        world.model.finds([low(PATH, BUG)]);
    };
    stall(&world, review, is_first_answer, meanwhile).await;

    assert_eq!(pull.review_states(), ["APPROVED"]);
}

#[tokio::test]
async fn a_post_that_lost_its_lease_does_not_put_an_old_review_last() {
    let world = World::start();
    let pull = world.author.open_pull([(PATH, "fine();\n")]);
    let (run, _) = up_to(&world, Stage::Post, &pull).await;

    let meanwhile = async {
        world.clock.advance(Duration::from_mins(3));
        world.model.finds([high(PATH, BUG)]);
        world.pushes(&pull, [(PATH, format!("{BUG}\n"))]).await;
    };
    stall(&world, Envelope::nudge(Stage::Post, &run), |key| key.partition.starts_with("effect#"), meanwhile).await;

    assert_eq!(pull.review_states(), ["CHANGES_REQUESTED"]);
}

#[tokio::test]
async fn a_post_that_lost_its_lease_does_not_put_the_same_runs_old_verdict_last() {
    let world = World::start();
    world.model.finds([high(PATH, BUG)]);
    let pull = world.opens([(PATH, format!("{BUG}\n"))]).await;
    let run = world.run_of(&pull).await;

    let meanwhile = async {
        world.clock.advance(Duration::from_mins(3));
        pull.by("admin").comment("/gavel waive F1 intended");
        world.drain().await;
    };
    stall(&world, Envelope::nudge(Stage::Post, &run), |key| key.sort == "reviews", meanwhile).await;

    assert_eq!(pull.review_states(), ["CHANGES_REQUESTED", "APPROVED"]);
}

#[tokio::test]
async fn a_waiver_that_was_refused_is_not_recorded_by_the_worker_that_had_it_first() {
    let world = World::start();
    world.model.finds([high(PATH, BUG)]);
    let pull = world.opens([(PATH, format!("{BUG}\n"))]).await;
    pull.by("admin").comment("/gavel waive F1 intended");
    let (_, command) = up_to(&world, Stage::Dispatch, &pull).await;

    let meanwhile = async {
        world.clock.advance(Duration::from_mins(12));
        world.pushes(&pull, [("src/b.rs", "other();\n")]).await;
        world.queue.send(std::slice::from_ref(&command)).await.unwrap();
        world.drain().await;
    };
    stall(&world, command.clone(), |key| key.sort == "progress", meanwhile).await;

    assert!(pull.comments().last().unwrap().body.starts_with("Refused"));
    assert_eq!(pull.listed("findings", "status"), ["blocking"]);
}
