//! Who counts as having written which file, and what that does to their decisions.

use crate::scene::*;

const CRITICAL: &str = "[[rules]]\npaths = [\"src/\"]\nrisk = \"critical\"";
const TYPO: [(&str, &str); 1] = [("README.md", "The cart adds shipping.\n")];

async fn approved(world: &World) -> FakePull {
    let pull = world.opens([(CART, cart(FIX))]).await;
    pull.by("maintainer").approve();
    world.drain().await;
    assert_eq!(pull.conclusion(), "success");
    pull
}

fn move_main(world: &World) {
    world.repo.commit("main", [("src/other.rs", "fn other() {}\n")]);
}

#[tokio::test]
async fn a_waiver_outlasts_its_givers_edits_to_other_code() {
    let far_below = cart(BUG) + &filler("LIMIT", 9);
    for (path, text) in [TYPO[0], (CART, &far_below)] {
        let world = team("");
        let pull = blocked(&world).await;
        ask(&world, &pull, "maintainer", WAIVE).await;
        world.pushes(&pull.by("maintainer"), [(path, text)]).await;
        assert_eq!(findings(&pull), ["F1 waived"], "{path}");
    }
}

#[tokio::test]
async fn a_waiver_falls_when_its_giver_touches_that_code_and_cannot_be_given_again() {
    let world = team("");
    let pull = blocked(&world).await;
    ask(&world, &pull, "maintainer", WAIVE).await;
    world.pushes(&pull.by("maintainer"), [(CART, cart(&format!("{BUG}\n    charge(total);")))]).await;
    pull.assert_gate("failure", "The waiver of F1 by maintainer does not count");
    assert_says(&ask(&world, &pull, "maintainer", WAIVE).await, "someone else must decide");
}

#[tokio::test]
async fn an_approval_outlasts_its_givers_typo_fix_but_not_the_authors() {
    let world = team(CRITICAL);
    let pull = approved(&world).await;
    world.pushes(&pull.by("maintainer"), TYPO).await;
    assert_eq!(pull.conclusion(), "success");

    world.pushes(&pull, [("README.md", "The cart is free.\n")]).await;
    pull.assert_gate(
        "action_required",
        "The approval by maintainer does not count: the change or its base is no longer",
    );
}

#[tokio::test]
async fn an_approval_does_not_cover_a_file_that_its_giver_edits() {
    let world = team(CRITICAL);
    let pull = approved(&world).await;
    world.pushes(&pull.by("maintainer"), [("src/tax.rs", "fn tax() {}\n")]).await;
    pull.by("maintainer").approve();
    world.drain().await;
    assert_waits_for(&pull, &["pull_approval"]);
    assert_eq!(pull.report()["reasons"][0]["because"][0]["message"], "for src/tax.rs");
    pull.assert_gate("action_required", "by maintainer does not count: they wrote or pushed code that it is about");
}

#[tokio::test]
async fn updating_the_branch_by_a_merge_or_a_rebase_is_not_authorship() {
    for update in [FakePull::update_branch, FakePull::rebase] {
        let world = team(CRITICAL);
        let pull = blocked(&world).await;
        pull.by("maintainer").approve();
        world.drain().await;
        move_main(&world);
        update(&pull.by("maintainer"));
        world.drain().await;
        assert_says(&ask(&world, &pull, "maintainer", WAIVE).await, "F1 is waived");
        assert_eq!(pull.conclusion(), "success");
    }
}

#[tokio::test]
async fn a_merge_is_authorship_only_if_it_has_edits_of_its_own() {
    let file = |first: &str, line: &str, last: &str| format!("{first}{}{}{last}", filler("LIMIT", 9), cart(line));
    for is_heard_of in [true, false] {
        for (own_edit, answer) in [("", "F1 is waived"), ("fn refund() {}\n", "someone else must decide")] {
            let world = team("");
            world.repo.commit("main", [(CART, file("", FIX, ""))]);
            world.model.finds([high(CART, BUG)]);
            let pull = world.opens([(CART, file("", BUG, ""))]).await;
            world.repo.commit("main", [(CART, file("mod tax;\n", FIX, ""))]);
            pull.by("maintainer").merge_base_with([(CART, file("mod tax;\n", BUG, own_edit))]);
            if !is_heard_of {
                world.lose_webhooks();
                pull.edit_body("Updated.");
            }
            world.drain().await;
            assert_says(&ask(&world, &pull, "maintainer", WAIVE).await, answer);
        }
    }
}

#[tokio::test]
async fn pushing_a_commit_under_another_name_is_authorship_even_if_the_news_comes_late() {
    let world = team("");
    let pull = world.opens([(CART, cart(FIX))]).await;
    world.repo.set_branch("scratch", &pull.head());
    world.model.finds([high(CART, BUG)]);
    let disguised = world.author.commit("scratch", [(CART, cart(BUG))]);
    world.repo.by("maintainer").set_branch(&pull.branch(), &disguised);
    let late = world.github.take_webhooks();
    pull.edit_body("Updated.");
    world.drain().await;
    ask(&world, &pull, "maintainer", WAIVE).await;
    assert_eq!(findings(&pull), ["F1 waived"]);

    world.stages.receive(&late[0]).await;
    world.drain().await;
    pull.assert_gate("failure", "by maintainer does not count: they wrote or pushed code that it is about");
}

#[tokio::test]
async fn a_rebase_does_not_wash_out_its_pushers_earlier_commits() {
    let world = team("");
    let others: Vec<_> = (0..11).map(|index| format!("member-{index}")).collect();
    others.iter().for_each(|login| world.repo.grant(login, Role::Write));
    world.repo.by("colleague").commit("topic", [(CART, cart(BUG))]);
    world.model.finds([high(CART, BUG)]);
    let pull = world.author.open_pull_from("topic", "main");
    world.drain().await;
    move_main(&world);
    pull.by("colleague").rebase();
    world.drain().await;
    assert_says(&ask(&world, &pull, "colleague", WAIVE).await, "someone else must decide");
}

#[tokio::test]
async fn an_admin_who_edited_any_file_cannot_override() {
    let world = team("");
    let pull = held(&world).await;
    world.pushes(&pull.by("admin"), TYPO).await;
    assert_says(&ask(&world, &pull, "admin", OVERRIDE).await, "someone else must decide");
}

#[tokio::test]
async fn the_check_says_why_a_decision_was_ignored_or_has_ended() {
    let world = team("[[rules]]\nrisk = \"high\"");
    let pull = described(&world, "## Plan\nAdd the fee.").await;
    let says = |words| pull.assert_gate("action_required", words);
    pull.by("passerby").approve();
    ask(&world, &pull, "maintainer", "/gavel approve plan").await;
    says("The approval by passerby does not count: they had no write access.");

    pull.edit_body("## Plan\nDrop the fee.");
    world.drain().await;
    says("The approval of the plan by maintainer does not count: the text has changed.");

    ask(&world, &pull, "admin", OVERRIDE).await;
    pull.by("colleague").approve();
    world.drain().await;
    pull.by("colleague").request_changes("Wait.");
    pull.push_empty_commit();
    world.drain().await;
    says("The override by admin does not count: it was for another head or base.");
    says("The approval by colleague does not count: it was dismissed, or they requested changes.");
}

#[tokio::test]
async fn a_push_that_is_heard_of_late_ends_a_waiver_under_either_name_of_the_file() {
    let (old_name, body) = ("src/basket.rs", filler("LIMIT", 20));
    let world = team("");
    world.repo.commit("main", [(old_name, cart(FIX) + &body)]);
    let pull = world.opens([("README.md", "The cart.\n")]).await;
    world.repo.set_branch("scratch", &pull.head());
    world.model.finds([high(CART, BUG)]);
    let disguised = world.author.commit("scratch", [(old_name, cart(BUG) + &body)]);
    world.repo.by("maintainer").set_branch(&pull.branch(), &disguised);
    let late = world.github.take_webhooks();
    world.pushes(&pull, [Edit::delete(old_name), Edit::write(CART, cart(BUG) + &body)]).await;
    ask(&world, &pull, "maintainer", WAIVE).await;
    assert_eq!(findings(&pull), ["F1 waived"]);

    world.stages.receive(&late[0]).await;
    world.drain().await;
    pull.assert_gate("failure", "by maintainer does not count: they wrote or pushed code that it is about");
    assert_says(&ask(&world, &pull, "maintainer", WAIVE).await, "someone else must decide");
}
