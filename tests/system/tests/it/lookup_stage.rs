//! The deployed `lookup`: what it asks of GitHub, and how its lost or failed tasks are recovered.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use gavel_fakes::github::{FakeGitHub, FakePull};
use gavel_github::{GitHub, Transport};
use gavel_lookup::Archives;
use gavel_pipeline::{Failure, Stage};
use gavel_system_tests::{Purpose, Shown, World, abstain, approve, high};
use http::{Request, Response};
use serde_json::json;

const CALL: &str = "total(cart)";

/// Its reviewer searches, and blocks only if that shows the caller.
fn world() -> World {
    let world = World::start();
    world.repo.commit("main", [("price.py", "def total(items):\n"), ("cart.py", CALL)]);
    let look_ups = json!([{ "kind": "search", "text": "total(" }, { "kind": "read", "path": "MODELS_WORD" }]);
    world.model.reviews(move |call| match (call.mentions("You asked for look-ups"), call.mentions(CALL)) {
        (false, _) => abstain().set("look_ups", look_ups.clone()),
        (true, true) => approve().with(high("cart.py", CALL)),
        (true, false) => approve(),
    });
    world
}

async fn breaks_the_caller(world: &World) -> FakePull {
    world.opens([("price.py", "def total(items, tax):\n")]).await
}

#[tokio::test]
async fn no_word_of_a_model_is_sent_to_github_to_serve_it() {
    let world = world();

    let pull = breaks_the_caller(&world).await;

    assert_eq!(pull.conclusion(), "failure");
    assert!(!world.github.calls().iter().any(|call| call.path.contains("MODELS_WORD") || call.path.contains("total")));
}

#[tokio::test]
async fn a_lost_look_up_is_swept_or_redriven_and_no_call_is_paid_for_twice() {
    let undisturbed = world();
    breaks_the_caller(&undisturbed).await;
    for is_redriven in [false, true] {
        let world = world();
        world.pause(Stage::Lookup);
        let pull = breaks_the_caller(&world).await;
        let lost = std::mem::take(&mut *world.queue.waiting());
        assert!(lost.iter().any(|message| message.envelope.stage == Stage::Lookup));
        world.resume(Stage::Lookup);

        if is_redriven {
            for message in lost {
                assert!(
                    gavel_sweep::redrive(&world.table, &*world.queue, &message.envelope, "operator").await.unwrap()
                );
            }
        } else {
            world.drain_for(Duration::from_mins(21)).await;
            assert_eq!(world.sweep().await.unwrap().restarted, 1);
        }
        world.drain().await;

        assert_eq!(pull.conclusion(), "failure");
        let paid = |world: &World| world.model.calls_for(Purpose::Review).len();
        assert_eq!(paid(&world), paid(&undisturbed));
    }
}

/// Lists every file as a gigabyte and more.
struct Huge(FakeGitHub);

#[async_trait]
impl Transport for Huge {
    async fn send(&self, request: Request<Vec<u8>>) -> Result<Response<Vec<u8>>, Failure> {
        let inflate = |body: Vec<u8>| String::from_utf8_lossy(&body).replace("\"size\":", "\"size\":100000000").into();
        Ok(self.0.handle(request).map(inflate))
    }
}

#[tokio::test]
async fn past_the_size_limit_nothing_is_downloaded_and_the_review_says_that_it_went_without() {
    let mut world = world();
    let huge = Arc::new(Huge(world.github.clone()));
    let github = GitHub::new(world.github.url(), huge, world.github.tokens(), world.clock.clone());
    world.stages.lookup.trees = Arc::new(Archives::new(github));

    let pull = breaks_the_caller(&world).await;

    pull.assert_gate("success", "more than 2 GiB");
    assert!(!world.github.calls().iter().any(|call| call.path.contains("/tarball/")));
}
