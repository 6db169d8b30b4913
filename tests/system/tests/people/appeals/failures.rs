//! An outage does not use up an appeal. Anything that the author could have steered does.

use gavel_fakes::github::Fault;
use gavel_pipeline::Failure;

use super::*;

/// With a judge who now refutes it.
async fn dispute_again(world: &World, pull: &FakePull) -> String {
    judge_says(world, refuted(FEES, PROOF));
    ask(world, pull, "author", DISPUTE).await
}

#[tokio::test]
async fn an_outage_leaves_the_finding_as_it_was_and_the_appeal_unused() {
    for failure in [Failure::retry("it is overloaded"), Failure::permanent("the key is refused")] {
        let world = world_with_proof("");
        judge_says(&world, failure.clone());
        let (pull, answer) = disputed(&world).await;
        assert_says(&answer, &failure.message);
        assert_says(&ask(&world, &pull, "author", DISPUTE).await, "There is no ruling on F1");
        assert_is(&pull, "blocking");
        assert_says(&dispute_again(&world, &pull).await, "F1 is withdrawn");
    }
}

#[tokio::test]
async fn a_judge_who_cannot_look_because_github_is_down_does_not_rule() {
    let world = world_with_proof("");
    judge_says(&world, looks_up("fee"));
    world.github.fail("GET", "/tarball", 5, Fault::status(503));
    let (pull, answer) = disputed(&world).await;
    assert_says(&answer, "There is no ruling on F1");
    assert_says(&dispute_again(&world, &pull).await, "F1 is withdrawn");
}

#[tokio::test]
async fn an_answer_that_is_no_ruling_uses_up_the_appeal() {
    let unknown = json!({ "ruling": "withdrawn", "path": FEES, "quote": PROOF });
    let mut still_asking = refuted(FEES, PROOF);
    still_asking["look_ups"] = looks_up("fee")["look_ups"].take();
    for reply in ["It is refuted.".into(), Reply::CutOff("{".into()), unknown.into(), still_asking.into()] {
        let world = world_with_proof("");
        judge_says(&world, reply);
        let (pull, answer) = disputed(&world).await;
        assert_says(&answer, "gave no valid ruling");
        assert_says(&dispute_again(&world, &pull).await, "gave no valid ruling");
        assert_is(&pull, "blocking");
    }
}

#[tokio::test]
async fn calls_that_are_paid_for_and_break_off_are_forgiven_once() {
    let world = world_with_proof("");
    judge_says(&world, Reply::timeout());
    let (pull, answer) = disputed(&world).await;
    assert_says(&answer, "There is no ruling on F1");
    assert_says(&ask(&world, &pull, "author", "/gavel dispute F1 Think for ever").await, "broke off on two appeals");
    assert_says(&dispute_again(&world, &pull).await, "broke off on two appeals");
    assert_is(&pull, "blocking");
}

#[tokio::test]
async fn a_spent_budget_refuses_the_call_and_leaves_the_appeal_unused() {
    let world = staffed(World::with(|setup| setup.settings.budgets.author_daily = Some(2_000_000)), "");
    world.repo.commit("main", [(FEES, fees(PROOF))]);
    world.model.finds([medium(CART, BUG)]);
    let pull = world.opens([(CART, cart(BUG))]).await;
    let (installation, now) = (world.repo.repository().installation, world.table.now());
    for counter in ["held", "spent"] {
        let key = gavel_pipeline::Key::new(format!("budget#{installation}#{}#author", now.day()), counter);
        let expires = now + std::time::Duration::from_hours(48);
        world.table.store.add(&key, 2_000_000, i64::MAX, expires).await.expect("the store");
    }
    assert_says(&dispute_again(&world, &pull).await, "the author's daily budget");
    assert_eq!(judge_calls(&world), 0);
    world.clock.advance(std::time::Duration::from_hours(24));
    assert_says(&dispute_again(&world, &pull).await, "F1 is withdrawn");
}
