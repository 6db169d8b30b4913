//! The policy's `approvals`, which stand in for GitHub's required reviews.

use gavel_records::Command;

use crate::scene::*;

async fn approve_as(world: &World, pull: &FakePull, who: &str) {
    pull.by(who).approve();
    world.drain().await;
}

#[tokio::test]
async fn by_default_nobody_is_needed_and_a_request_for_changes_is_left_to_github() {
    let world = team("");
    let pull = world.opens([(CART, cart(FIX))]).await;
    pull.by("maintainer").request_changes("No.");
    world.drain().await;
    assert_eq!((pull.conclusion().as_str(), pull.report().get("fast_track")), ("success", None));
    assert!(!pull.gate().summary.contains("person"));
}

#[tokio::test]
async fn the_check_counts_deciders_and_names_those_who_could_still_approve() {
    let world = team("approvals = 2");
    world.repo.make_private();
    let pull = world.opens([(CART, cart(FIX))]).await;
    let line =
        "**Needs a person:** the pull request needs 2 approvals, as the policy asks. Any of `admin`, `colleague`";
    pull.assert_gate("action_required", line);
    for who in ["maintainer", "maintainer", "passerby"] {
        approve_as(&world, &pull, who).await;
    }
    pull.assert_gate("action_required", "and has 1, as the policy asks. Any of `admin`, `colleague` can approve");
    approve_as(&world, &pull, "colleague").await;
    pull.assert_gate("success", "**Needs no person:** it is approved by `colleague`, `maintainer`.");
}

#[tokio::test]
async fn the_highest_number_applies_to_each_file() {
    let world = team("approvals = 1\n[[rules]]\npaths = ['/src/']\napprovals = 2\n[[rules]]\napprovals = 0");
    let pull = world.opens([(CART, cart(FIX)), ("notes.txt", "A note.\n".into())]).await;
    approve_as(&world, &pull, "maintainer").await;
    assert_waits_for(&pull, &["too_few_approvals"]);
    assert_eq!(pull.report()["reasons"][0]["because"][0]["message"], "for src/cart.rs");
    approve_as(&world, &pull, "colleague").await;
    assert_eq!(pull.conclusion(), "success");
}

#[tokio::test]
async fn nobodys_approval_covers_what_they_pushed() {
    let world = team("approvals = 1");
    let pull = world.opens([(CART, cart(FIX))]).await;
    world.pushes(&pull.by("maintainer"), [("src/tax.rs", "fn tax() {}\n")]).await;
    approve_as(&world, &pull, "maintainer").await;
    pull.assert_gate("action_required", "by maintainer does not count: they wrote or pushed code");
}

#[tokio::test]
async fn a_deciders_request_for_changes_holds_through_pushes_and_other_approvals() {
    for ends_by_dismissal in [true, false] {
        let world = team("approvals = 1");
        let pull = world.opens([(CART, cart(FIX))]).await;
        pull.by("passerby").request_changes("No.");
        let request = pull.by("maintainer").request_changes("No.");
        world.pushes(&pull, [("notes.txt", "A note.\n")]).await;
        approve_as(&world, &pull, "colleague").await;
        assert_waits_for(&pull, &["changes_requested"]);
        pull.assert_gate("action_required", "**Needs a person:** maintainer requested changes. Whoever requested");
        assert_says(&ask(&world, &pull, "admin", OVERRIDE).await, "never stands in for");

        if ends_by_dismissal {
            pull.by("admin").dismiss(request)
        } else {
            _ = pull.by("maintainer").approve()
        }
        world.drain().await;
        assert_eq!(pull.conclusion(), "success");
    }
}

#[tokio::test]
async fn a_request_for_changes_counts_in_githubs_order_whenever_its_webhook_comes() {
    let world = team("approvals = 1");
    let pull = world.opens([(CART, cart(FIX))]).await;
    pull.by("maintainer").request_changes("No.");
    let late = world.github.take_webhooks();
    approve_as(&world, &pull, "colleague").await;
    assert_waits_for(&pull, &["changes_requested"]);

    approve_as(&world, &pull, "maintainer").await;
    world.stages.receive(&late[0]).await;
    world.drain().await;
    assert_eq!(pull.conclusion(), "success");
}

#[tokio::test]
async fn the_operator_is_always_a_way_out() {
    for command in [Command::ApprovePull { reason: "alone".into() }, Command::Override { reason: "alone".into() }] {
        let world = team("approvals = 3");
        let pull = world.opens([(CART, cart(FIX))]).await;
        order(&world, &run_of(&pull), command).await;
        assert_eq!(pull.conclusion(), "success");
    }
}
