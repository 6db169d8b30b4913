//! A merge group's commit passes only while each of its pull requests does.

use gavel_fakes::github::{CheckRun, Fault};
use gavel_pipeline::Stage;

use crate::scene::*;

#[track_caller]
fn assert_group(world: &World, commit: &str, conclusion: &str, words: &str) {
    let CheckRun { conclusion: found, title, summary, .. } = world.repo.check(commit, "gavel").expect("a check");
    assert_eq!(found.as_deref().unwrap_or("pending"), conclusion, "{title}\n{summary}");
    assert_says(&summary, words);
}

async fn queued(world: &World, pull: &FakePull) -> String {
    let commit = pull.enqueue();
    world.drain().await;
    commit
}

#[tokio::test]
async fn a_group_passes_on_its_pull_requests_verdicts_waivers_and_overrides() {
    let world = team("");
    let plain = world.opens([("a.rs", "fn a() {}\n")]).await;
    let waived = blocked(&world).await;
    ask(&world, &waived, "maintainer", "/gavel waive F1 intended").await;
    let overridden = held(&world).await;
    ask(&world, &overridden, "admin", "/gavel override read by hand").await;
    for pull in [&plain, &waived, &overridden] {
        assert_group(&world, &queued(&world, pull).await, "success", &format!("#{}", pull.number));
    }
    assert_eq!(world.model.calls().len(), 0);
}

#[tokio::test]
async fn a_group_names_the_pull_request_at_fault() {
    let world = team("");
    let first = world.opens([("a.rs", "fn a() {}\n")]).await;
    let faulty = blocked(&world).await;
    let last = world.opens([("b.rs", "fn b() {}\n")]).await;
    let commits = [first.enqueue(), faulty.enqueue(), last.enqueue()];
    world.drain().await;
    assert_group(&world, &commits[0], "success", "#1");
    assert_group(&world, &commits[2], "failure", "#2 has not passed");
}

#[tokio::test]
async fn a_group_that_cannot_be_found_is_held() {
    let world = team("");
    let pull = world.opens([(CART, cart(FIX))]).await;
    let commit = pull.enqueue();
    world.deliver_webhooks().await;
    pull.dequeue();
    world.lose_webhooks();
    world.drain().await;
    assert_group(&world, &commit, "action_required", "could not be found");
}

#[tokio::test]
async fn a_group_is_held_while_github_refuses_to_show_the_queue() {
    let world = team("");
    let pull = world.opens([(CART, cart(FIX))]).await;
    world.github.fail("POST", "/graphql", usize::MAX, Fault::status(502));
    let commit = queued(&world, &pull).await;
    assert_group(&world, &commit, "action_required", "could not finish");
    world.github.clear_faults();
    world.repo.rerun(&commit, "gavel");
    world.drain().await;
    assert_group(&world, &commit, "success", "#1");
}

#[tokio::test]
async fn a_group_waits_for_a_review_that_is_under_way() {
    let world = team("");
    world.pause(Stage::Review);
    let commit = queued(&world, &world.opens([(CART, cart(FIX))]).await).await;
    assert_group(&world, &commit, "pending", "");
    world.resume(Stage::Review);
    world.drain().await;
    assert_group(&world, &commit, "success", "#1");
}

#[tokio::test]
async fn a_withdrawn_approval_takes_back_the_groups_pass() {
    let world = team("[[rules]]\nrisk = \"critical\"");
    let pull = world.opens([(CART, cart(FIX))]).await;
    let review = pull.by("maintainer").approve();
    let commit = queued(&world, &pull).await;
    assert_group(&world, &commit, "success", "#1");
    pull.by("maintainer").dismiss(review);
    world.drain().await;
    assert_group(&world, &commit, "action_required", "#1 has not passed");
}

#[tokio::test]
async fn a_verdict_on_a_later_head_does_not_pass_the_one_that_was_queued() {
    let world = team("");
    let pull = blocked(&world).await;
    let commit = queued(&world, &pull).await;
    world.pushes(&pull, [Edit::delete(CART)]).await;
    assert_fixed(&pull);
    assert_group(&world, &commit, "action_required", "#1 has no verdict for the head that was queued");
}
