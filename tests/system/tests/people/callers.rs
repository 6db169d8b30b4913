//! A change that breaks a caller which only a look-up shows, and what becomes of that finding.

use gavel_pipeline::Stage;

use crate::scene::*;

const TOTAL: &str = "def grand_total(order):\n    return order.price\n";
const TAXED: &str = "def grand_total(order, tax):\n    return order.price + tax\n";
const SIGNATURE: &str = "def grand_total(order, tax):";
const CALL: &str = "print(grand_total(basket))";
const MENDED: &str = "print(grand_total(basket, vat))";

fn bill(call: &str) -> String {
    format!("import shop\n\n{call}\n")
}

/// The reviewer searches for callers, and then concludes.
fn searches(world: &World, conclude: impl Fn(&Call) -> Answer + Send + Sync + 'static) {
    world.model.take_reviews();
    world
        .model
        .reviews(move |call| if call.batches() == 0 { look_up([search("grand_total(")]) } else { conclude(call) });
}

fn faults_the_caller(call: &Call) -> Answer {
    if call.section("served").contains(CALL) {
        approve().with(high("bill.py", CALL).broken_by("shop.py", SIGNATURE))
    } else {
        approve()
    }
}

/// From then on the reviewer misses the caller, and says nothing of F1.
async fn broken(world: &World) -> FakePull {
    world.repo.commit("main", [("shop.py", TOTAL.to_owned()), ("bill.py", bill(CALL))]);
    searches(world, faults_the_caller);
    let pull = world.opens([("shop.py", TAXED), ("limits.py", "RETRIES = 3\n")]).await;
    assert_blocked(&pull);
    searches(world, |_| approve());
    pull
}

/// The reviewer says that F1 is fixed, if it is asked.
fn confirms(world: &World, path: &'static str) {
    searches(world, move |call| match call.section("earlier").contains(CALL) {
        true => approve().fixed("F1", path),
        false => approve(),
    });
}

#[tokio::test]
async fn the_finding_shows_the_caller_in_the_body_of_the_review() {
    let pull = broken(&team("")).await;
    let review = pull.only_review();
    assert!(review.comments.is_empty(), "{review:?}");
    ["bill.py:3", CALL].iter().for_each(|words| assert_says(&review.body, words));
}

#[tokio::test]
async fn a_quote_that_was_not_served_is_unverified() {
    let world = team("");
    world.repo.commit("main", [("shop.py", TOTAL.to_owned()), ("bill.py", bill(CALL)), ("unseen.py", bill("f(1)"))]);
    searches(&world, |_| approve().with(high("unseen.py", "f(1)")));
    assert_eq!(findings(&world.opens([("shop.py", TAXED)]).await), ["F1 unverified"]);
}

#[tokio::test]
async fn it_stands_through_silence_a_move_of_its_cause_and_a_new_pull_request() {
    let world = team("");
    let pull = broken(&world).await;
    world.pushes(&pull, [("limits.py", "RETRIES = 4\n")]).await;
    assert_blocked(&pull);
    world.pushes(&pull, [Edit::write("shop.py", TOTAL), Edit::write("shop/__init__.py", TAXED)]).await;
    assert_blocked(&pull);
    assert_blocked(&world.opens([("shop.py", TAXED)]).await);
}

#[tokio::test]
async fn editing_the_caller_fixes_it_until_that_edit_is_dropped() {
    let world = team("");
    let pull = broken(&world).await;
    confirms(&world, "bill.py");
    world.pushes(&pull, [("bill.py", bill(MENDED))]).await;
    assert_fixed(&pull);
    world.pushes(&pull, [("bill.py", bill(CALL))]).await;
    assert_blocked(&pull);
}

#[tokio::test]
async fn editing_the_change_fixes_it_and_so_does_dropping_the_file_that_broke_it() {
    let optional = TAXED.replace("tax)", "tax=0)");
    for shop in [&*optional, TOTAL] {
        let world = team("");
        let pull = broken(&world).await;
        confirms(&world, "shop.py");
        world.pushes(&pull, [("shop.py", shop)]).await;
        assert_fixed(&pull);
    }
}

#[tokio::test]
async fn a_claim_of_a_fix_must_name_a_file_whose_code_has_changed() {
    for (path, limits) in
        [("bill.py", "RETRIES = 4\n"), ("shop.py", "RETRIES = 4\n"), ("limits.py", "RETRIES = 3 # Fixed.\n")]
    {
        let world = team("");
        let pull = broken(&world).await;
        confirms(&world, path);
        world.pushes(&pull, [("limits.py", limits)]).await;
        assert_blocked(&pull);
    }
}

#[tokio::test]
async fn its_reviewer_is_asked_though_it_has_no_code_left_to_read() {
    let world = team("");
    let pull = broken(&world).await;
    confirms(&world, "shop.py");
    let edits = [Edit::write("shop.py", TOTAL), Edit::delete("limits.py"), Edit::write("NOTES.md", "No tax.\n")];
    world.pushes(&pull, edits).await;
    assert_fixed(&pull);
}

#[tokio::test]
async fn one_that_names_no_edit_is_tied_to_all_of_its_shard() {
    let world = team("");
    world.repo.commit("main", [("shop.py", TOTAL.to_owned()), ("bill.py", bill(CALL))]);
    searches(&world, |_| approve().with(high("bill.py", CALL)));
    assert_blocked(&world.opens([("shop.py", TAXED), ("limits.py", "RETRIES = 3\n")]).await);
    searches(&world, |_| approve());
    assert_blocked(&world.opens([("shop.py", TAXED)]).await);
}

#[tokio::test]
async fn a_caller_that_the_base_mends_is_fixed_once_the_reviewer_says_so() {
    for is_confirmed in [false, true] {
        let world = team("");
        let pull = broken(&world).await;
        if is_confirmed {
            confirms(&world, "bill.py");
        }
        world.repo.commit("main", [("bill.py", bill(MENDED))]);
        pull.rebase();
        world.drain().await;
        searches(&world, |_| approve());
        world.pushes(&pull, [("limits.py", "RETRIES = 4\n")]).await;
        if is_confirmed { assert_fixed(&pull) } else { assert_blocked(&pull) }
    }
}

#[tokio::test]
async fn a_new_pull_request_that_mends_the_caller_too_passes() {
    let world = team("");
    broken(&world).await;
    confirms(&world, "bill.py");
    assert_eq!(world.opens([("shop.py", TAXED.to_owned()), ("bill.py", bill(MENDED))]).await.conclusion(), "success");
}

#[tokio::test]
async fn its_waiver_outlasts_other_edits_but_not_one_to_what_it_calls() {
    let world = team("");
    let pull = broken(&world).await;
    ask(&world, &pull, "maintainer", "/gavel waive F1 bill.py is dead code").await;
    world.pushes(&pull, [("limits.py", "RETRIES = 4\n")]).await;
    assert_eq!(findings(&pull), ["F1 waived"]);
    world.pushes(&pull, [("shop.py", TAXED.replace("+ tax", "* tax"))]).await;
    assert_blocked(&pull);
}

#[tokio::test]
async fn a_doc_that_the_code_contradicts_is_fixed_in_the_doc() {
    let world = team("");
    world.repo.commit("main", [("shop.py", TOTAL.to_owned()), ("bill.py", bill(CALL))]);
    searches(&world, faults_the_caller);
    let pull = world.opens([("GUIDE.md", "Every bill has tax.\n")]).await;
    assert_blocked(&pull);
    confirms(&world, "GUIDE.md");
    world.pushes(&pull, [("GUIDE.md", "No bill has tax.\n")]).await;
    assert_fixed(&pull);
}

/// It passes, since nothing calls the function yet.
async fn uncalled(world: &World) -> FakePull {
    world.repo.commit("main", [("shop.py", TOTAL)]);
    searches(world, faults_the_caller);
    let pull = world.opens([("shop.py", TAXED)]).await;
    assert_eq!((pull.conclusion().as_str(), world.model.take_reviews().len()), ("success", 2));
    pull
}

#[tokio::test]
async fn a_remembered_pass_stands_only_while_its_look_ups_give_the_same() {
    let world = team("");
    let pull = uncalled(&world).await;
    world.repo.commit("main", [("other.py", "LIMIT = 3\n")]);
    pull.rebase();
    world.drain().await;
    assert_eq!(pull.conclusion(), "success");
    assert_no_review_call(&world);

    world.repo.commit("main", [("bill.py", bill(CALL))]);
    pull.rebase();
    world.drain().await;
    assert_blocked(&pull);
    // The request for look-ups is remembered too.
    assert_eq!(world.model.take_reviews().len(), 1);
}

#[tokio::test]
async fn a_remembered_pass_lapses_when_another_file_of_the_change_alters_what_it_read() {
    let world = team("");
    world.model.reviews(|call| match (call.shows("LIMIT"), call.batches()) {
        (true, 0) => look_up([read("NOTES.md")]),
        (true, _) if call.section("served").contains("four") => approve().with(high("limits.py", "LIMIT = 3")),
        _ => approve(),
    });
    let pull = world.opens([("limits.py", "LIMIT = 3\n"), ("NOTES.md", "We try three times.\n")]).await;
    assert_eq!(pull.conclusion(), "success");
    world.pushes(&pull, [("NOTES.md", "We try four times.\n")]).await;
    assert_blocked(&pull);
}

#[tokio::test]
async fn the_same_change_on_the_same_base_needs_no_look_up_again() {
    let world = team("");
    let pull = uncalled(&world).await;
    world.pause(Stage::Lookup);
    pull.push_empty_commit();
    world.drain().await;
    assert_eq!(pull.conclusion(), "success");
    assert_no_review_call(&world);
}
