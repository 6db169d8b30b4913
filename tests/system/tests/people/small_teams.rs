//! Three small teams each reach a merge on GitHub alone, with no order from the operator.

use std::time::Duration;

use gavel_pipeline::{Clock, Failure};

use crate::scene::*;

async fn merge_unaided(world: &World, pull: &FakePull) {
    assert_eq!(pull.conclusion(), "success", "{}", pull.gate().summary);
    pull.merge();
    world.drain().await;
    assert_eq!(pull.conclusion(), "success");
    assert!(audits(world, pull).await.iter().all(|audit| !audit.act.operator));
}

#[tokio::test]
async fn a_solo_maintainer_disputes_a_false_finding_and_merges() {
    let (world, cap) = (World::start(), "let fee = listed_fee.min(order.price());");
    world.repo.commit("main", [("src/fees.rs", format!("{cap}\n"))]);
    world.model.finds([medium(CART, BUG)]);
    world.model.on(Purpose::Appeal, move |_| refuted("src/fees.rs", cap));
    let pull = world.repo.open_pull([(CART, cart(BUG))]);
    world.drain().await;
    pull.assert_gate("failure", "sees nobody who can waive F1");
    pull.assert_gate("failure", "`/gavel dispute F1 REASON`. A judge may withdraw it.");

    ask(&world, &pull, "admin", "/gavel dispute F1 The fee is capped in fees.rs").await;
    assert_eq!(findings(&pull), ["F1 withdrawn"]);

    merge_unaided(&world, &pull).await;
}

#[tokio::test]
async fn two_maintainers_who_both_push_reach_a_merge() {
    let world = World::start();
    world.policy("[[rules]]\npaths = [\"src/\"]\nrisk = \"critical\"");
    let pull = blocked(&world).await;
    let other = pull.by("admin");
    world.pushes(&other, [("tests/cart.rs", "fn refunds_are_negative() {}\n")]).await;
    world.pushes(&pull, [("NOTES.md", "Refunds are negtive.\n")]).await;

    assert_says(&ask(&world, &pull, "author", WAIVE).await, "someone else must decide");
    ask(&world, &pull, "admin", WAIVE).await;
    other.approve();
    world.drain().await;
    world.pushes(&other, [("NOTES.md", "Refunds are negative.\n")]).await;
    world.repo.commit("main", [("src/tax.rs", "fn tax() {}\n")]);
    other.update_branch();
    world.drain().await;

    merge_unaided(&world, &pull).await;
}

#[tokio::test]
async fn an_admins_hotfix_merges_within_two_minutes_while_the_provider_is_down() {
    let world = World::start();
    world.policy("self_approval = \"admins\"");
    let down = || Failure::retry_after(Duration::from_mins(5), "the provider is down");
    world.model.answers(down());
    world.model.on(Purpose::Summary, move |_| down());
    let (opened, pull) = (world.clock.now(), world.repo.open_pull([(CART, cart(FIX))]));
    world.drain_for(Duration::from_secs(30)).await;
    pull.assert_gate("pending", "an admin can comment `/gavel override REASON`");

    pull.comment("/gavel override checkout is down for everyone");
    world.drain_until(|| pull.conclusion() == "success").await;
    assert!(world.clock.now().since(opened) < Duration::from_mins(2));
    assert_says(&pull.gate().summary, "admin (self-approved) overrode a hold");

    merge_unaided(&world, &pull).await;
}
