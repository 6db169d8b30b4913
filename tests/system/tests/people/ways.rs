//! A blocked or held check ends with the ways forward that would work on it, and who can take each.

use gavel_fakes::github::Fault;
use gavel_pipeline::Failure;

use crate::scene::*;

/// The check's last section, without the footer.
#[track_caller]
fn ways(pull: &FakePull) -> Vec<String> {
    let summary = pull.gate().summary;
    let (_, ending) = summary.split_once("#### Ways forward\n\n").unwrap_or_else(|| panic!("no ways in {summary}"));
    let (ways, footer) = ending.split_once("\n\n").expect("a footer");
    assert!(footer.starts_with("<sub>"), "{footer}");
    ways.lines().map(|line| line.trim_start_matches("- ").to_owned()).collect()
}

#[track_caller]
fn actions(pull: &FakePull) -> String {
    assert_eq!(ways(pull), pull.listed("ways_forward", "text"));
    pull.listed("ways_forward", "action").join(" ")
}

#[tokio::test]
async fn a_blocked_check_ends_with_who_can_fix_dispute_and_waive() {
    let world = team("");
    world.repo.make_private();
    world.model.finds([medium(CART, BUG), high("tax.rs", "let rate = 0;")]);
    let pull = world.opens([(CART, cart(BUG))]).await;
    world.pushes(&pull.by("colleague"), [("tax.rs", "let rate = 0;\n")]).await;
    assert_eq!(
        ways(&pull),
        [
            "The author can fix F1, F2 and push.",
            "The author or a maintainer can dispute F1: `/gavel dispute F1 REASON`. A judge may withdraw it.",
            "The author or a maintainer can dispute F2: `/gavel dispute F2 REASON`. It is too grave for a judge to withdraw, but a ruling can support a waiver.",
            "Any of `admin`, `colleague`, `maintainer` can waive F1: `/gavel waive F1 REASON`.",
            "Any of `admin`, `maintainer` can waive F2: `/gavel waive F2 REASON`.",
        ]
    );
}

#[tokio::test]
async fn a_public_check_does_not_tell_who_has_access() {
    let world = team("appeals = false");
    let pull = blocked(&world).await;
    assert_eq!(actions(&pull), "fix waive");
    assert_says(&ways(&pull)[1], "A maintainer who did not write that code can waive F1");
    assert!(!pull.gate().text.contains("colleague"));
}

#[tokio::test]
async fn where_nobody_can_decide_the_check_says_what_to_change_and_that_works() {
    let world = World::start();
    world.model.finds([high(CART, BUG)]);
    let pull = world.repo.open_pull([(CART, cart(BUG))]);
    world.drain().await;
    assert_eq!(actions(&pull), "fix dispute configure");
    assert_says(&ways(&pull)[2], "sees nobody who can waive F1");
    assert_says(&ways(&pull)[2], "`self_approval = \"admins\"`");

    world.policy("self_approval = \"admins\"");
    ask(&world, &pull, "admin", "/gavel retry").await;
    assert_says(&ways(&pull)[2], "An admin can waive F1");
    ask(&world, &pull, "admin", WAIVE).await;
    assert_eq!(pull.conclusion(), "success");
    assert!(!pull.gate().summary.contains("Ways forward"));
}

#[tokio::test]
async fn approvers_who_cannot_act_are_not_offered() {
    for (approvers, words) in [
        ("\"Colleague\", \"author\", \"passerby\"", "`colleague` can waive F1"),
        ("\"author\", \"passerby\"", "sees nobody who can waive F1, since the policy's `approvers`"),
    ] {
        let world = team(&format!("[[rules]]\napprovers = [{approvers}]"));
        assert_says(&ways(&blocked(&world).await).concat(), words);
    }
}

#[tokio::test]
async fn each_hold_offers_only_what_would_lift_it() {
    let code = || Edit::write(CART, cart(FIX));
    let new = |draft, fork| NewPull { draft, fork, ..NewPull::default() };
    for (policy, new, edit, offered) in [
        ("[[rules]]\nrisk = \"high\"", new(false, false), code(), "approve_plan approve override"),
        ("spec_gate = true", new(false, false), code(), "approve_spec override"),
        ("", new(false, false), Edit::write("a.bin", [0, 1, 0]), "approve configure override"),
        ("quorum = 2", new(false, false), code(), "configure override"),
        ("quorum = ", new(false, false), code(), "configure override"),
        ("", new(true, false), code(), "mark_ready"),
        ("", new(false, true), code(), "retry override"),
    ] {
        let world = team(policy);
        let pull = world.repo.by(if new.fork { "stranger" } else { "author" }).open_pull_with(new, [edit]);
        world.drain().await;
        assert_eq!(actions(&pull), offered, "{policy}");
    }
    let world = team("");
    world.model.answers(Failure::permanent("the model is retired"));
    assert_eq!(actions(&world.opens([code()]).await), "retry override");
}

#[tokio::test]
async fn a_failure_of_gavels_own_offers_only_a_retry() {
    let world = team("");
    let pull = held(&world).await;
    world.github.fail("GET", "/pulls/1", 1, Fault::status(422));
    pull.edit_body("Ready.");
    world.drain().await;
    assert_eq!(actions(&pull), "retry");
}

#[tokio::test]
async fn a_team_that_cannot_be_listed_is_described_by_its_roles() {
    let world = team("");
    world.repo.make_private();
    world.github.fail("GET", "/collaborators?", 100, Fault::status(422));
    assert_says(&ways(&blocked(&world).await).concat(), "A maintainer who did not write that code can waive F1");
}

#[tokio::test]
async fn the_ways_forward_survive_a_check_that_is_cut_to_fit() {
    let world = team("");
    let file = filler("LIMIT", 60);
    world.model.finds(file.lines().map(|line| high(CART, line).saying(&"Wrong. ".repeat(280))).collect::<Vec<_>>());
    let pull = world.opens([(CART, file)]).await;
    pull.assert_gate("failure", "cut to fit");
    assert_says(&ways(&pull).concat(), "and 55 more");
}

#[tokio::test]
async fn someone_whose_commit_the_author_pushed_is_not_offered() {
    let world = team("");
    world.repo.make_private();
    world.repo.by("colleague").commit("topic", [(CART, cart(BUG))]);
    world.author.commit("topic", [("notes.txt", "A note.\n")]);
    world.model.finds([high(CART, BUG)]);
    let pull = world.author.open_pull_from("topic", "main");
    world.drain().await;
    assert_says(&ways(&pull).concat(), "Any of `admin`, `maintainer` can waive F1");
}

#[tokio::test]
async fn a_disputed_finding_is_offered_neither_another_dispute_nor_an_override() {
    let (world, cap) = (team(""), "let fee = listed_fee.min(order.price());");
    world.repo.commit("main", [("src/fees.rs", format!("{cap}\n"))]);
    world.model.on(Purpose::Appeal, move |_| refuted("src/fees.rs", cap));
    let pull = blocked(&world).await;
    ask(&world, &pull, "author", "/gavel dispute F1 The fee is capped").await;
    assert_eq!((findings(&pull), actions(&pull)), (vec!["F1 disputed".into()], "fix waive".into()));
}
