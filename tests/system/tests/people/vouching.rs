//! A decider's Approve vouches for the files that no reviewer can read.

use crate::scene::*;

fn pdf(version: u8) -> Edit {
    Edit::write("docs/terms.pdf", [b"%PDF-1.7\0\0".as_slice(), &[version]].concat())
}

fn submodule(version: u8) -> Edit {
    Edit::submodule("vendor/pay", &version.to_string().repeat(40))
}

async fn approve_as(world: &World, pull: &FakePull, who: &str) -> u64 {
    let review = pull.by(who).approve();
    world.drain().await;
    review
}

#[tokio::test]
async fn an_approval_vouches_for_an_unread_file_until_it_changes() {
    for file in [pdf, submodule] {
        let world = team("");
        let pull = world.opens([file(1), Edit::write(CART, cart(FIX))]).await;
        assert_waits_for(&pull, &["unread_file"]);
        pull.assert_gate("action_required", "under `exempt`");
        approve_as(&world, &pull, "maintainer").await;
        pull.assert_gate("success", "maintainer vouched for it");

        world.pushes(&pull, [(CART, cart(GUARD))]).await;
        assert_eq!(pull.conclusion(), "success");
        assert!(pull.listed("files", "status").contains(&"vouched".into()));

        world.pushes(&pull, [file(2)]).await;
        assert_waits_for(&pull, &["unread_file"]);
        pull.assert_gate("action_required", "The approval by maintainer does not count");
    }
}

#[tokio::test]
async fn a_vouch_covers_no_file_that_came_later_and_no_new_mode() {
    let bytes = b"%PDF-1.7\0\0\x01".as_slice();
    for later in [Edit::write("copy.pdf", bytes), Edit::executable("docs/terms.pdf", bytes)] {
        let world = team("");
        let pull = world.opens([pdf(1)]).await;
        approve_as(&world, &pull, "maintainer").await;
        pull.assert_gate("success", "vouched for or exempt");
        world.pushes(&pull, [later]).await;
        assert_waits_for(&pull, &["unread_file"]);
    }
}

#[tokio::test]
async fn only_a_decider_for_that_file_vouches_and_only_while_the_approval_stands() {
    let world = team("[[rules]]\npaths = [\"docs/\"]\napprovers = [\"maintainer\", \"colleague\", \"passerby\"]");
    let pull = world.opens([(CART, cart(FIX))]).await;
    world.pushes(&pull.by("colleague"), [pdf(1)]).await;
    for who in ["passerby", "colleague", "admin"] {
        approve_as(&world, &pull, who).await;
        assert_waits_for(&pull, &["unread_file"]);
        pull.assert_gate("action_required", &format!("The approval by {who} does not count"));
    }
    let review = approve_as(&world, &pull, "maintainer").await;
    assert_eq!(pull.conclusion(), "success");
    pull.by("admin").dismiss(review);
    world.drain().await;
    assert_waits_for(&pull, &["unread_file"]);
}

#[tokio::test]
async fn an_approval_does_not_stand_in_for_a_review_that_failed() {
    let world = team("");
    let pull = held(&world).await;
    approve_as(&world, &pull, "admin").await;
    assert_eq!(pull.conclusion(), "action_required");
}
