//! Strangers' forks, and the operator's floors.

use gavel_verdict::Severity;

use crate::scene::*;

async fn from_fork(world: &World, who: &str) -> FakePull {
    let pull = world.repo.by(who).open_pull_with(NewPull { fork: true, ..NewPull::default() }, [(CART, cart(FIX))]);
    world.drain().await;
    pull
}

#[tokio::test]
async fn each_head_of_a_strangers_fork_waits_for_a_maintainer() {
    let world = team("ci_doctor = true");
    let pull = from_fork(&world, "stranger").await;
    for round in 1..=2 {
        assert_says(&ask(&world, &pull, "stranger", "/gavel retry").await, "needs write access");
        pull.fail_job("test", "error: it failed");
        pull.close();
        pull.reopen();
        world.drain().await;
        assert_waits_for(&pull, &["strangers_fork"]);
        assert_eq!(world.model.calls().len(), 0);

        ask(&world, &pull, "maintainer", "/gavel retry").await;
        assert_eq!((pull.conclusion(), world.model.take_reviews().len()), ("success".into(), 1));
        world.pushes(&pull, [(CART, filler("MORE", round))]).await;
    }
}

#[tokio::test]
async fn a_retry_does_not_let_in_a_head_that_was_pushed_after_it() {
    let world = team("");
    let pull = from_fork(&world, "stranger").await;
    pull.by("maintainer").comment("/gavel retry");
    world.pushes(&pull, [(CART, cart(BUG))]).await;
    assert_waits_for(&pull, &["strangers_fork"]);
    assert_no_review_call(&world);
}

#[tokio::test]
async fn a_colleagues_fork_or_an_open_policy_does_not_wait() {
    assert_eq!(from_fork(&team(""), "colleague").await.conclusion(), "success");
    assert_eq!(from_fork(&team("forks = \"review\""), "stranger").await.conclusion(), "success");
}

#[tokio::test]
async fn the_operators_laxest_threshold_binds_the_policy_and_its_rules() {
    for policy in ["threshold = \"critical\"", "[[rules]]\npaths = [\"src/\"]\nthreshold = \"critical\""] {
        let world = World::with(|setup| setup.settings.floors.laxest_threshold = Some(Severity::High));
        world.policy(policy);
        world.model.finds([high(CART, BUG), medium(CART, "order.close();")]);
        assert_eq!(findings(&world.opens([(CART, cart(BUG))]).await), ["F1 blocking", "F2 suggestion"]);
    }
}

#[tokio::test]
async fn a_model_that_the_operator_does_not_allow_is_never_called() {
    let model = "anthropic/claude-opus-5-5";
    let policy = format!("[[reviewers]]\nname = \"code\"\nmodel = \"{model}\"");
    let world = team(&policy);
    world.opens([(CART, cart(FIX))]).await.assert_gate("action_required", "which is not in the operator");
    assert_eq!(world.model.calls().len(), 0);

    let world = World::with(|setup| setup.settings.roster.allowed = vec![model.parse().unwrap()]);
    world.policy(&policy);
    assert_eq!(world.opens([(CART, cart(FIX))]).await.conclusion(), "success");
    assert_eq!(world.model.take_reviews()[0].model, model);
}
