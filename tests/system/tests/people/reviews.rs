//! The policy keys that decide when Gavel reviews, and what kind of review it posts.

use crate::scene::*;

async fn draft(world: &World, new: NewPull, line: &str) -> FakePull {
    let pull = world.repo.by(if new.fork { "stranger" } else { "author" });
    let pull = pull.open_pull_with(NewPull { draft: true, ..new }, [(CART, cart(line))]);
    world.drain().await;
    pull
}

#[tokio::test]
async fn a_draft_is_reviewed_on_request_but_passes_only_when_it_is_ready() {
    let world = team("drafts = \"review\"");
    world.model.finds([high(CART, BUG)]);
    let pull = draft(&world, NewPull::default(), BUG).await;
    assert_blocked(&pull);
    assert_eq!(pull.only_review().comments.len(), 1);

    world.model.answers(approve().fixed("F1", CART));
    world.pushes(&pull, [(CART, cart(FIX))]).await;
    assert_waits_for(&pull, &["draft"]);
    assert!(!pull.review_states().contains(&"APPROVED"));

    world.model.take_reviews();
    pull.mark_ready();
    world.drain().await;
    assert_fixed(&pull);
    assert_no_review_call(&world);
}

#[tokio::test]
async fn a_strangers_draft_still_waits_for_a_maintainer() {
    let world = team("drafts = \"review\"");
    let pull = draft(&world, NewPull { fork: true, ..NewPull::default() }, FIX).await;
    assert_waits_for(&pull, &["strangers_fork"]);
    assert_no_review_call(&world);
    ask(&world, &pull, "maintainer", "/gavel retry").await;
    assert_waits_for(&pull, &["draft"]);
}

#[tokio::test]
async fn without_an_approving_review_the_check_alone_gates() {
    let world = team("approving_review = false");
    let pull = blocked(&world).await;
    ask(&world, &pull, "maintainer", WAIVE).await;
    assert_eq!((pull.conclusion(), pull.review_states()), ("success".into(), vec!["COMMENTED"; 2]));
}
