//! `self_approval = "admins"`, and overriding a review that waits for a model.

use std::time::Duration;

use gavel_pipeline::{Failure, Stage};

use crate::scene::*;

const ALLOWED: &str = "self_approval = \"admins\"";

fn author_is_admin(policy: &str) -> World {
    let world = team(policy);
    world.repo.grant("author", Role::Admin);
    world
}

#[tokio::test]
async fn self_approval_is_off_by_default_and_the_refusal_names_the_key() {
    let world = author_is_admin("[[rules]]\nrisk = \"high\"");
    let pull = blocked(&world).await;
    for command in [WAIVE, OVERRIDE, "/gavel approve", "/gavel approve plan"] {
        assert_says(&ask(&world, &pull, "author", command).await, "self_approval");
    }
    assert_blocked(&pull);
}

#[tokio::test]
async fn an_admin_waives_and_approves_their_own_change_and_that_is_audited_and_shown() {
    let world = author_is_admin(&format!("{ALLOWED}\n[[rules]]\nrisk = \"high\""));
    let pull = blocked(&world).await;
    pull.edit_body("## Plan\nSubtract the fee.");
    world.drain().await;
    ask(&world, &pull, "author", WAIVE).await;
    ask(&world, &pull, "author", "/gavel approve plan").await;
    pull.assert_gate("action_required", "Its author comments `/gavel approve`");
    ask(&world, &pull, "author", "/gavel approve").await;

    for words in ["Waived by author (self-approved)", "author approved the plan", "author approved the pull request"] {
        pull.assert_gate("success", words);
    }
    let audits = audits(&world, &pull).await;
    assert_eq!(audits.iter().filter(|audit| audit.answer.contains("self-approv")).count(), 3, "{audits:?}");

    world.pushes(&pull, [("more.rs", "fn more() {}\n")]).await;
    assert_eq!(pull.conclusion(), "action_required");
}

#[tokio::test]
async fn self_approval_is_not_for_maintainers_nor_for_admins_whom_the_rules_leave_out() {
    let world = team(ALLOWED);
    let pull = blocked(&world).await;
    assert_says(&ask(&world, &pull, "author", WAIVE).await, "only for admins");
    assert_says(&ask(&world, &pull, "admin", "/gavel approve").await, "use GitHub's Approve");

    let world = author_is_admin(&format!("{ALLOWED}\n[[rules]]\napprovers = [\"colleague\"]"));
    let pull = blocked(&world).await;
    assert_says(&ask(&world, &pull, "author", WAIVE).await, "names other approvers");
}

#[tokio::test]
async fn a_pull_request_cannot_allow_its_own_self_approval() {
    let world = author_is_admin("");
    let pull = world.opens([(POLICY, ALLOWED)]).await;
    assert_says(&ask(&world, &pull, "author", "/gavel approve").await, "someone else must decide");
    assert_waits_for(&pull, &["pull_approval"]);
}

#[tokio::test]
async fn a_self_approval_ends_with_the_key() {
    let world = author_is_admin(ALLOWED);
    let pull = blocked(&world).await;
    ask(&world, &pull, "author", WAIVE).await;
    world.policy("");
    ask(&world, &pull, "author", "/gavel retry").await;
    pull.assert_gate("failure", "by author does not count: it is of their own change");
}

#[tokio::test]
async fn a_healthy_review_cannot_be_cut_short_but_one_that_hangs_can() {
    let world = team("");
    world.pause(Stage::Review);
    let pull = world.opens([(CART, cart(FIX))]).await;
    assert_says(&ask(&world, &pull, "admin", OVERRIDE).await, "has not finished");
    world.clock.advance(Duration::from_mins(2));
    assert_says(&ask(&world, &pull, "admin", OVERRIDE).await, "The review is stopped");
    pull.assert_gate("success", "Passed by override");
}

#[tokio::test]
async fn stopping_a_review_lifts_no_blocker_that_is_known() {
    let world = author_is_admin(ALLOWED);
    let pull = blocked(&world).await;
    world.model.answers(Failure::retry("overloaded"));
    pull.push([(CART, cart(BUG) + "fn more() {}\n")]);
    world.drain_for(Duration::from_secs(90)).await;
    assert_eq!(pull.conclusion(), "pending");
    assert_says(&ask(&world, &pull, "author", OVERRIDE).await, "still stands");
    assert_blocked(&pull);
}
