//! There is one ruling for a finding and a version of its code.

use gavel_pipeline::Stage;

use super::*;

#[tokio::test]
async fn repeating_by_comment_empty_commit_new_branch_or_new_pull_request_gets_the_first_ruling_with_no_call() {
    for (first, then, status) in
        [(stands(), refuted(FEES, PROOF), "blocking"), (refuted(FEES, PROOF), stands(), "withdrawn")]
    {
        let world = world_with_proof("");
        judge_says(&world, first);
        let (pull, ruling) = disputed(&world).await;
        judge_says(&world, then);
        let without_marker = |answer: &str| answer.split("<!--").next().unwrap_or_default().to_owned();
        let repeat = async |pull: &FakePull, who: &str| {
            world.drain().await;
            assert_is(pull, status);
            let answer = ask(&world, pull, who, "/gavel dispute F1 Look harder").await;
            assert_eq!((without_marker(&answer), judge_calls(&world)), (without_marker(&ruling), 1));
            assert_is(pull, status);
        };
        repeat(&pull, "maintainer").await;
        pull.push_empty_commit();
        repeat(&pull, "author").await;
        repeat(
            &world.repo.by("colleague").open_pull([(CART, cart(BUG)), ("src/more.rs", filler("MORE", 3))]),
            "colleague",
        )
        .await;
        pull.close();
        let same_branch = NewPull { branch: Some(pull.branch()), ..NewPull::default() };
        repeat(&world.author.open_pull_with(same_branch, [] as [Edit; 0]), "author").await;
    }
}

#[tokio::test]
async fn two_disputes_that_race_share_one_call_and_both_are_answered() {
    let world = world_with_proof("");
    let pulls = [world.opens([(CART, cart(BUG))]).await, world.opens([(CART, cart(BUG))]).await];
    world.clock.advance(std::time::Duration::from_secs(1));
    world.pause(Stage::Review);
    pulls[0].comment(DISPUTE);
    pulls[1].comment("/gavel dispute F1 Other words");
    world.drain().await;
    world.resume(Stage::Review);
    world.drain().await;
    for pull in &pulls {
        assert_is(pull, "withdrawn");
        assert_eq!(gavel_comments(pull).len(), 1);
    }
    assert_eq!(judge_calls(&world), 1);
}

#[tokio::test]
async fn each_dispute_in_one_comment_gets_its_own_ruling() {
    const OTHER: &str = "let refund = price - fee;";
    let world = world_with_proof("");
    world.model.finds([medium(CART, BUG), medium("src/refund.rs", OTHER)]);
    let pull = world.opens([(CART, cart(BUG)), ("src/refund.rs", format!("{OTHER}\n"))]).await;
    world.clock.advance(std::time::Duration::from_secs(1));
    pull.comment(&format!("{DISPUTE}\n/gavel dispute F2 So is this one\n{DISPUTE}"));
    world.drain().await;
    assert_eq!(findings(&pull), ["F1 withdrawn", "F2 withdrawn"]);
    assert_eq!((judge_calls(&world), gavel_comments(&pull).len()), (2, 2));
}

#[tokio::test]
async fn a_push_during_an_appeal_neither_calls_it_off_nor_loses_its_ruling() {
    let world = world_with_proof("");
    world
        .model
        .on(Purpose::Appeal, |call| if call.mentions("<served-") { refuted(FEES, PROOF) } else { looks_up("fee") });
    let pull = world.opens([(CART, cart(BUG))]).await;
    world.clock.advance(std::time::Duration::from_secs(1));
    world.pause(Stage::Lookup);
    pull.comment(DISPUTE);
    world.drain().await;
    pull.push_empty_commit();
    world.drain().await;
    world.resume(Stage::Lookup);
    world.drain().await;
    assert_is(&pull, "withdrawn");
    assert_says(&gavel_comments(&pull)[0], "whether it applies to the new head");
}

#[tokio::test]
async fn a_finding_that_is_reworded_after_it_stood_gets_no_second_judge() {
    let world = world_with_proof("");
    judge_says(&world, stands());
    let (pull, _) = disputed(&world).await;
    world.model.finds([medium(CART, BUG).saying("In other words, it is wrong.")]);
    world.pushes(&pull, [(CART, cart(BUG) + &filler("MORE", 2))]).await;
    assert_says(&ask(&world, &pull, "author", DISPUTE).await, "ruled that it stands");
    assert_eq!(judge_calls(&world), 1);
}

#[tokio::test]
async fn editing_beside_a_finding_buys_three_judges_at_most() {
    let world = world_with_proof("");
    judge_says(&world, stands());
    let (pull, mut answer) = disputed(&world).await;
    for edit in 0..3 {
        world.pushes(&pull, [(CART, cart(&format!("{BUG}\n    // Edit {edit}")))]).await;
        answer = ask(&world, &pull, "author", DISPUTE).await;
    }
    assert_says(&answer, "has stood on 3 appeals");
    assert_eq!(judge_calls(&world), 3);
}

#[tokio::test]
async fn a_ruling_stays_in_its_repository() {
    let world = world_with_proof("");
    disputed(&world).await;
    let other = world.github.repository("acme/gadgets");
    other.commit("main", [(FEES, fees(PROOF))]);
    let pull = other.by("author").open_pull([(CART, cart(BUG))]);
    world.drain().await;
    assert_is(&pull, "blocking");
}
