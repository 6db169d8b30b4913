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

#[tokio::test]
async fn a_pass_is_not_posted_again_while_nothing_new_is_to_be_said() {
    for (policy, state) in [("", "APPROVED"), ("approving_review = false", "COMMENTED")] {
        let world = team(&format!("threshold = \"high\"\n{policy}"));
        world.model.finds([medium(CART, BUG)]);
        let pull = world.opens([("a.rs", "one();\n")]).await;
        world.pushes(&pull, [("b.rs", "two();\n")]).await;
        assert_eq!((pull.conclusion(), pull.review_states()), ("success".into(), vec![state]));

        world.pushes(&pull, [(CART, cart(BUG))]).await;
        world.pushes(&pull, [("c.rs", "three();\n")]).await;
        assert_eq!(pull.review_states(), [state; 2]);
        assert_says(&pull.last_review().body, "F1");
    }
}

#[tokio::test]
async fn an_approval_that_was_dismissed_or_followed_by_a_hold_is_given_again() {
    let world = team("");
    let pull = world.opens([("a.rs", "one();\n")]).await;
    pull.by("maintainer").dismiss(pull.last_review().id);
    world.pushes(&pull, [("b.rs", "two();\n")]).await;
    assert_eq!(pull.review_states(), ["DISMISSED", "APPROVED"]);

    for (path, answer) in [("c.rs", abstain()), ("d.rs", approve())] {
        world.model.answers(answer);
        world.pushes(&pull, [(path, "more();\n")]).await;
    }
    assert_eq!(pull.review_states(), ["DISMISSED", "DISMISSED", "COMMENTED", "APPROVED"]);
}

#[tokio::test]
async fn the_agent_is_mentioned_only_for_the_authors_that_the_policy_names_and_is_told_how_to_dispute() {
    for appeals in [true, false] {
        let world = team(&format!("appeals = {appeals}\nmention = \"@claude\"\nmention_for = [\"Claude[bot]\"]"));
        world.model.finds([high(CART, BUG)]);
        let pulls = ["claude[bot]", "dependabot[bot]", "maintainer"]
            .map(|who| world.repo.by(who).open_pull([(CART, cart(BUG))]));
        world.drain().await;

        assert!(pulls.iter().all(|pull| pull.conclusion() == "failure"));
        assert_eq!(pulls.each_ref().map(|pull| gavel_comments(pull).len()), [1, 0, 0]);
        assert_eq!(gavel_comments(&pulls[0])[0].contains("`/gavel dispute F1 REASON`"), appeals);
    }
}

#[tokio::test]
async fn the_agent_is_not_mentioned_on_a_check_that_does_not_gate() {
    for (mode, base, check) in [("gate", "scratch", "gavel/advisory"), ("shadow", "main", "gavel/shadow")] {
        let world = team(&format!("mode = \"{mode}\"\nmention = \"@claude\""));
        world.repo.set_branch("scratch", &world.repo.tip("main"));
        world.model.finds([high(CART, BUG)]);
        let pull =
            world.author.open_pull_with(NewPull { base: Some(base.into()), ..NewPull::default() }, [(CART, cart(BUG))]);
        world.drain().await;

        assert_says(&pull.check(check).unwrap().title, "1 blocker");
        assert_eq!(gavel_comments(&pull), [""; 0]);
    }
}
