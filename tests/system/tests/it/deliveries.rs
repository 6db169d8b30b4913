//! Webhooks come twice, late or out of order, and people don't wait for a review to end.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use gavel_fakes::github::{FakePull, Fault, NewPull};
use gavel_intake::{Intake, Request};
use gavel_pipeline::{Envelope, Failure, Queue, Stage};
use gavel_system_tests::{Shown, World, approve, high};

const CHANGE: [(&str, &str); 1] = [("src/a.rs", "first();\n")];

#[tokio::test]
async fn one_delivery_twice_is_one_run_and_one_review() {
    let world = World::start();
    let pull = world.author.open_pull(CHANGE);
    let webhook = world.github.take_webhooks().remove(0);

    assert_eq!(tokio::join!(world.stages.receive(&webhook), world.stages.receive(&webhook)), (202, 202));
    world.drain().await;
    world.stages.receive(&webhook).await;
    world.drain().await;

    assert_eq!((pull.review_states(), world.model.take_reviews().len()), (vec!["APPROVED"], 1));
    assert_eq!(world.repo.check_runs(&pull.head()).len(), 1);
}

#[tokio::test]
async fn a_bad_or_missing_signature_gets_401_and_stores_nothing() {
    let world = World::start();
    world.author.open_pull(CHANGE);
    let webhook = world.github.take_webhooks().remove(0);

    for signature in [None, Some(""), Some("sha256="), Some(&*webhook.signature("another secret"))] {
        let request = Request { event: &webhook.event, delivery: &webhook.guid, signature, body: &webhook.body };
        assert_eq!(world.stages.intake.receive(&request).await.status, 401);
    }
    assert!(world.store.items().is_empty() && world.queue.waiting().is_empty());
}

struct Unreachable;

#[async_trait]
impl Queue for Unreachable {
    async fn send(&self, _: &[Envelope]) -> Result<(), Failure> {
        Err(Failure::retry("the queue is down"))
    }

    async fn dead_letter(&self, _: &Envelope) -> Result<(), Failure> {
        Err(Failure::retry("the queue is down"))
    }
}

#[tokio::test]
async fn a_delivery_whose_enqueue_failed_is_processed_when_it_comes_again() {
    let mut world = World::start();
    let pull = world.author.open_pull(CHANGE);
    let webhook = world.github.take_webhooks().remove(0);
    let Intake { queue, .. } = &mut world.stages.intake;
    *queue = Arc::new(Unreachable);
    assert_eq!(world.stages.receive(&webhook).await, 503);

    world.stages.intake.queue = world.queue.clone();
    world.stages.receive(&webhook).await;
    world.drain().await;

    assert_eq!(pull.conclusion(), "success");
}

#[tokio::test]
async fn a_push_during_a_review_stops_the_older_run_wherever_it_is() {
    for (stage, calls_made) in [(Stage::Review, 0), (Stage::Aggregate, 1), (Stage::Decide, 1)] {
        let world = World::without_intent();
        world.pause(stage);
        let pull = world.opens(CHANGE).await;
        let old_head = pull.head();

        world.pushes(&pull, [("src/a.rs", "second();\n")]).await;
        world.resume(stage);
        world.drain().await;

        assert_eq!(world.repo.check(&old_head, "gavel").unwrap().conclusion.as_deref(), Some("cancelled"));
        assert_eq!(pull.only_review().commit_id, pull.head());
        assert_eq!(world.model.calls().len(), calls_made + 1, "{stage}: only the new run asks again");
    }
}

#[tokio::test]
async fn a_burst_of_pushes_is_reviewed_once_at_its_last_head() {
    let world = World::start();
    let pull = world.opens(CHANGE).await;
    world.model.take_reviews();

    for push in 1..=5 {
        pull.push([("src/a.rs", format!("push({push});\n"))]);
        world.drain_for(Duration::from_secs(3)).await;
    }
    world.drain().await;

    let reviews = world.model.take_reviews();
    assert!(reviews.len() == 1 && reviews[0].shows("push(5);"));
    assert_eq!((pull.conclusion(), pull.review_states()), ("success".into(), vec!["APPROVED"]));
}

#[tokio::test]
async fn a_head_that_the_api_does_not_show_yet_is_waited_for() {
    let world = World::start();
    let pull = world.opens(CHANGE).await;
    world.model.finds([high("src/a.rs", "oops();")]);
    world.github.fail("GET", "/pulls/", 5, Fault::StaleHead);

    world.pushes(&pull, [("src/a.rs", "oops();\n")]).await;

    assert_eq!(pull.conclusion(), "failure");
}

#[tokio::test]
async fn a_head_that_the_api_never_shows_gets_no_verdict() {
    let world = World::start();
    let pull = world.opens(CHANGE).await;
    world.github.fail("GET", "/pulls/", usize::MAX, Fault::StaleHead);

    world.pushes(&pull, [("src/a.rs", "oops();\n")]).await;

    assert_eq!((pull.check("gavel"), pull.review_states().len()), (None, 1));
    assert!(world.queue.dead_letters().is_empty());
}

#[tokio::test]
async fn a_read_that_goes_back_to_the_old_head_does_not_strand_the_new_one() {
    let world = World::start();
    let pull = world.opens(CHANGE).await;
    pull.edit_body("Its webhook is late.");
    let late = world.github.take_webhooks().remove(0);
    pull.push([("src/a.rs", "second();\n")]);
    world.drain_for(Duration::from_secs(1)).await;

    world.github.fail("GET", "/pulls/", 1, Fault::StaleHead);
    world.stages.receive(&late).await;
    world.drain().await;

    assert_eq!((pull.conclusion(), &pull.report()["run"]["head"]), ("success".into(), &pull.head().into()));
}

#[tokio::test]
async fn a_retarget_or_a_draft_that_the_api_does_not_show_yet_is_waited_for() {
    type Act = fn(&FakePull);
    let acts: [(Act, Act, &str); 2] = [
        (FakePull::convert_to_draft, FakePull::mark_ready, "draft"),
        (|pull| pull.retarget("strict"), |pull| pull.retarget("main"), "can approve the pull request"),
    ];
    for (act, undo, words) in acts {
        let world = World::start();
        world.policy("branches = [\"strict\"]\n[[rules]]\nbranches = [\"strict\"]\nrisk = \"critical\"");
        world.repo.set_branch("strict", "main");
        let pull = world.opens(CHANGE).await;
        act(&pull);
        world.deliver_webhooks().await;
        undo(&pull);
        world.lose_webhooks();
        world.drain_for(Duration::from_secs(5)).await;

        act(&pull);
        world.lose_webhooks();
        world.drain().await;

        pull.assert_gate("action_required", words);
    }
}

#[tokio::test]
async fn a_draft_does_not_pass_until_it_is_ready() {
    let world = World::start();
    let pull = world.author.open_pull_with(NewPull { draft: true, ..NewPull::default() }, CHANGE);
    world.drain().await;
    pull.assert_gate("action_required", "ready for review");
    assert!(world.model.calls().is_empty() && pull.reviews().is_empty());

    pull.mark_ready();
    world.drain().await;

    assert_eq!(pull.conclusion(), "success");
}

/// `lax` already holds a bug, so a branch from it is clean against `lax` and not against `main`.
async fn passed_on_a_lax_base(policy: &str) -> (World, FakePull) {
    let world = World::start();
    world.policy(policy);
    world.model.finds([high("src/old.rs", "oops();")]);
    world.repo.commit("lax", [("src/old.rs", "oops();\n")]);
    let pull = world.author.open_pull_with(NewPull { base: Some("lax".into()), ..NewPull::default() }, CHANGE);
    world.drain().await;
    (world, pull)
}

#[tokio::test]
async fn a_pass_on_an_ungated_base_is_only_advice() {
    let (world, pull) = passed_on_a_lax_base("").await;
    assert!(pull.check("gavel").is_none() && pull.check("gavel/advisory").unwrap().passes());
    assert_eq!(pull.review_states(), ["COMMENTED"]);

    pull.retarget("main");
    world.drain().await;

    assert_eq!(pull.conclusion(), "failure");
}

#[tokio::test]
async fn a_retarget_takes_a_pass_back_before_the_new_review_ends() {
    let (world, pull) = passed_on_a_lax_base("branches = [\"lax\"]").await;
    assert_eq!(pull.conclusion(), "success");

    world.pause(Stage::Review);
    pull.retarget("main");
    world.drain().await;

    assert_eq!(pull.conclusion(), "pending");
}

#[tokio::test]
async fn pull_requests_that_share_a_head_show_the_strictest_verdict() {
    let (world, lax) = passed_on_a_lax_base("branches = [\"lax\"]").await;
    let strict = world.author.open_pull_from(&lax.branch(), "main");
    world.drain().await;
    world.model.answers(approve().fixed("F1", "src/old.rs"));
    lax.rerun("gavel");
    world.drain().await;
    lax.assert_gate("failure", "The strictest is #2");

    strict.close();
    world.drain().await;

    assert_eq!(lax.conclusion(), "success");
}

#[tokio::test]
async fn no_pass_is_written_past_a_change_whose_webhook_was_lost() {
    let acts: [fn(&World, &FakePull); 3] = [
        |world, pull| drop(world.author.open_pull_from(&pull.branch(), "main")),
        |_, pull| pull.retarget("main"),
        |_, pull| pull.convert_to_draft(),
    ];
    for act in acts {
        let (world, pull) = passed_on_a_lax_base("branches = [\"lax\"]").await;
        world.pause(Stage::Decide);
        world.pushes(&pull, [("src/a.rs", "second();\n")]).await;
        act(&world, &pull);
        world.lose_webhooks();

        world.resume(Stage::Decide);
        world.drain().await;

        let checks = world.repo.check_runs(&pull.head());
        assert!(pull.conclusion() != "pending" && !checks.iter().any(|check| check.passes()), "{checks:?}");
    }
}

#[tokio::test]
async fn installations_share_no_answer_and_no_verdict() {
    let world = World::start();
    let ours = world.opens(CHANGE).await;
    world.model.finds([high("src/a.rs", "first();")]);

    let theirs = world.github.repository("globex/widgets").by("author").open_pull(CHANGE);
    world.drain().await;

    assert_eq!((theirs.head(), theirs.number), (ours.head(), ours.number));
    assert_eq!([ours.conclusion(), theirs.conclusion()], ["success", "failure"]);
}

#[tokio::test]
async fn a_pull_request_that_could_not_be_read_does_not_borrow_anothers_pass() {
    let (world, lax) = passed_on_a_lax_base("branches = [\"lax\"]").await;
    world.github.fail("GET", "/pulls/2", usize::MAX, Fault::status(403));
    let strict = world.author.open_pull_from(&lax.branch(), "main");
    world.drain().await;
    strict.assert_gate("action_required", "GitHub answered 403");

    world.github.clear_faults();
    strict.close();
    world.drain().await;

    assert_eq!(lax.conclusion(), "success");
}

#[tokio::test]
async fn a_forks_lost_retarget_is_noticed_before_a_pass() {
    let world = World::start();
    world.policy("branches = [\"lax\"]\nforks = \"review\"");
    world.model.finds([high("src/old.rs", "oops();")]);
    world.repo.commit("lax", [("src/old.rs", "oops();\n")]);
    world.pause(Stage::Decide);
    let new = NewPull { base: Some("lax".into()), fork: true, ..NewPull::default() };
    let pull = world.repo.by("stranger").open_pull_with(new, CHANGE);
    world.drain().await;
    pull.retarget("main");
    world.lose_webhooks();

    world.resume(Stage::Decide);
    world.drain().await;

    assert_eq!(pull.conclusion(), "failure");
    assert!(!world.repo.check_runs(&pull.head()).iter().any(|check| check.passes()));
}

#[tokio::test]
async fn joining_a_stack_that_lands_on_a_gated_branch_starts_a_gated_run() {
    let (world, pull) = passed_on_a_lax_base("").await;
    assert!(pull.check("gavel").is_none());

    pull.stack_on("main");
    world.drain().await;

    assert_eq!(pull.conclusion(), "success");
}

#[tokio::test]
async fn the_same_file_asked_about_twice_at_once_keeps_the_first_answers_blocker() {
    let world = World::without_intent();
    let asked = std::sync::atomic::AtomicBool::new(false);
    world.model.reviews(move |_| match asked.swap(true, std::sync::atomic::Ordering::Relaxed) {
        false => approve().with(high("src/a.rs", "first();")),
        true => approve(),
    });
    world.pause(Stage::Aggregate);
    world.pause(Stage::Review);
    let pulls = [world.author.open_pull(CHANGE), world.repo.by("other").open_pull(CHANGE)];
    pulls[1].push([("src/z.rs", "more();\n")]);
    world.drain().await;

    world.resume(Stage::Review);
    world.drain().await;
    pulls[0].close();
    world.resume(Stage::Aggregate);
    world.drain().await;

    assert_eq!(pulls[1].listed("reviewers", "vote"), ["no_go"]);
}
