//! A waiver follows its code through the repository, once its pull request has merged and no sooner.

use crate::scene::*;

/// `release` is where `main` was before the bug.
async fn waived(world: &World) -> FakePull {
    world.repo.set_branch("release", "main");
    let pull = blocked(world).await;
    ask(world, &pull, "maintainer", WAIVE).await;
    assert_eq!(pull.conclusion(), "success");
    pull
}

fn gated_release(policy: &str) -> World {
    team(&format!("branches = [\"release\"]\n{policy}"))
}

async fn backport(world: &World, by: &str, file: String) -> FakePull {
    let new = NewPull { base: Some("release".into()), ..NewPull::default() };
    let pull = world.repo.by(by).open_pull_with(new, [(CART, file)]);
    world.drain().await;
    pull
}

#[tokio::test]
async fn a_merged_waiver_follows_its_code_into_a_backport_and_names_its_giver() {
    for by in ["author", "maintainer"] {
        let world = gated_release("");
        waived(&world).await.merge();
        world.drain().await;
        let pull = backport(&world, by, cart(BUG)).await;
        assert_eq!((pull.conclusion(), findings(&pull)), ("success".into(), vec!["F1 waived".into()]));
        assert_says(&pull.gate().summary, "Waived by maintainer in #1:* refunds are negative");
        assert_no_review_call(&world);
    }
}

#[tokio::test]
async fn a_merged_waiver_follows_its_code_into_a_reland_that_is_read_afresh() {
    let world = team("");
    waived(&world).await.merge();
    world.repo.commit("main", [Edit::delete(CART)]);
    let reland = world.opens([(CART, filler("LIMIT", 5) + &cart(BUG))]).await;
    assert_eq!((findings(&reland), world.model.take_reviews().len()), (vec!["F1 waived".into()], 1));
}

#[tokio::test]
async fn a_waived_finding_is_recognised_in_the_repair_of_a_stream_that_broke_off() {
    let world = team("");
    waived(&world).await.merge();
    world.repo.commit("main", [Edit::delete(CART)]);
    let whole = approve().with(high(CART, BUG));
    world.model.reviews(move |call| if call.is_repair() { whole.clone().into() } else { Reply::broken_in_a_finding() });
    let reland = world.opens([(CART, filler("LIMIT", 5) + &cart(BUG))]).await;
    assert_eq!((reland.conclusion(), findings(&reland)), ("success".into(), vec!["F1 waived".into()]));
}

#[tokio::test]
async fn a_waiver_on_an_unmerged_pull_request_clears_no_other() {
    for is_closed in [false, true] {
        let world = gated_release("");
        let first = waived(&world).await;
        if is_closed {
            first.close();
        }
        assert_blocked(&backport(&world, "author", cart(BUG)).await);
        // Nor does it erase the blocker for a change that is read afresh, by a reviewer that misses the bug.
        assert_blocked(&backport(&world, "author", cart(BUG) + " \n").await);
    }
}

#[tokio::test]
async fn a_backport_that_is_already_open_passes_when_the_waiver_merges() {
    let world = gated_release("");
    let first = waived(&world).await;
    let pull = backport(&world, "author", cart(BUG)).await;
    assert_blocked(&pull);
    first.merge();
    world.drain().await;
    assert_eq!(pull.conclusion(), "success");
}

#[tokio::test]
async fn a_waiver_follows_its_code_though_the_merge_overtook_a_new_run() {
    let world = gated_release("");
    let first = waived(&world).await;
    first.rerun("gavel");
    world.pause(gavel_pipeline::Stage::Aggregate);
    world.drain().await;
    first.merge();
    world.drain().await;
    world.resume(gavel_pipeline::Stage::Aggregate);
    assert_eq!(findings(&backport(&world, "author", cart(BUG)).await), ["F1 waived"]);
}

#[tokio::test]
async fn a_merged_waiver_covers_no_other_code() {
    let world = gated_release("");
    waived(&world).await.merge();
    world.model.finds([high(CART, BUG)]);
    assert_blocked(&backport(&world, "author", cart(&format!("{BUG}\n    charge(total);"))).await);
}

#[tokio::test]
async fn a_waiver_that_lapsed_before_the_merge_does_not_travel() {
    let world = gated_release("");
    let first = waived(&world).await;
    world.pushes(&first, [(CART, cart(&format!("{BUG}\n    charge(total);")))]).await;
    first.merge();
    assert_blocked(&backport(&world, "author", cart(BUG)).await);
}

#[tokio::test]
async fn a_merged_waiver_must_still_be_from_an_approver_of_the_branch_it_reaches() {
    let world = gated_release("[[rules]]\nbranches = [\"release\"]\napprovers = [\"colleague\"]");
    waived(&world).await.merge();
    let pull = backport(&world, "author", cart(BUG)).await;
    pull.assert_gate("failure", "by maintainer does not count: the policy names other approvers");
}
