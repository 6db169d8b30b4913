//! What a coding agent can do on a pull request, and what no bot can.

use crate::scene::*;

const AGENT: &str = "claude[bot]";
const DISPUTE: &str = "/gavel dispute F1 ParamType.__call__ caps it";

async fn blocked_by(world: &World, author: &str) -> FakePull {
    world.model.finds([medium(CART, BUG)]);
    let pull = world.repo.by(author).open_pull([(CART, cart(BUG))]);
    world.drain().await;
    pull
}

async fn assert_ignored(world: &World, pull: &FakePull, who: &str, comment: &str) {
    let before = gavel_comments(pull).len();
    world.clock.advance(std::time::Duration::from_secs(1));
    pull.by(who).comment(comment);
    world.drain().await;
    assert_eq!((gavel_comments(pull).len(), world.model.calls_for(Purpose::Appeal).len()), (before, 0));
}

#[tokio::test]
async fn a_bots_pull_request_goes_from_blocked_to_green_with_no_person() {
    let (tax, rate) = ("let tax = price * TAX_RATE;", "pub const TAX_RATE: u32 = 20;");
    let world = team("mention = \"@claude\"");
    world.repo.commit("main", [("src/rates.rs", format!("{rate}\n"))]);
    world.model.finds([high(CART, BUG), medium("src/tax.rs", tax)]);
    let pull = world.repo.by(AGENT).open_pull([(CART, cart(BUG)), ("src/tax.rs", format!("{tax}\n"))]);
    world.drain().await;
    assert_eq!(findings(&pull), ["F1 blocking", "F2 blocking"]);
    assert_says(&gavel_comments(&pull)[0], "`/gavel dispute F1 REASON`");

    world.model.answers(approve().fixed("F1", CART).still_open("F2"));
    world.pushes(&pull, [(CART, cart(FIX))]).await;
    assert_eq!(
        (findings(&pull), &pull.report()["next"]),
        (vec!["F2 blocking".into(), "F1 fixed".into()], &"rework".into())
    );

    world.model.on(Purpose::Appeal, move |_| refuted("src/rates.rs", rate));
    assert_says(&ask(&world, &pull, AGENT, "/gavel dispute F2 It is in rates.rs").await, "F2 is withdrawn");
    assert_eq!((pull.conclusion().as_str(), &pull.report()["next"]), ("success", &"merge".into()));
    assert!(audits(&world, &pull).await.iter().all(|audit| audit.act.who == AGENT));
}

#[tokio::test]
async fn a_bot_may_retry_its_own_pull_request_and_decides_nothing_whatever_its_access() {
    let world = team("self_approval = \"admins\"");
    world.repo.grant(AGENT, Role::Admin);
    let pull = blocked_by(&world, AGENT).await;
    assert_says(&ask(&world, &pull, AGENT, "/gavel retry").await, "Started again");
    for command in [WAIVE, OVERRIDE, "/gavel approve", "/gavel approve plan"] {
        assert_says(&ask(&world, &pull, AGENT, command).await, "Refused: this needs");
    }
    assert_blocked(&pull);
}

#[tokio::test]
async fn the_agent_that_is_mentioned_may_dispute_on_a_persons_pull_request_and_other_bots_get_no_answer() {
    let world = team("mention = \"@claude\"");
    let pull = blocked_by(&world, "author").await;
    assert_ignored(&world, &pull, "helper[bot]", DISPUTE).await;
    assert_says(&ask(&world, &pull, "claude", DISPUTE).await, "needs write access");
    assert_says(&ask(&world, &pull, AGENT, DISPUTE).await, "F1 is still blocking");
}

#[tokio::test]
async fn gavels_own_comment_gives_no_command_even_under_the_authors_login() {
    let world = team("");
    let pull = blocked_by(&world, "github-actions[bot]").await;
    assert_ignored(&world, &pull, "github-actions[bot]", &format!("<!-- gavel:advice 1 -->\n\n{DISPUTE}")).await;
}

#[tokio::test]
async fn a_reason_reaches_the_judge_and_the_check_as_it_was_written() {
    let world = team("");
    let pull = blocked_by(&world, AGENT).await;
    ask(&world, &pull, AGENT, DISPUTE).await;
    assert!(world.model.calls_for(Purpose::Appeal)[0].mentions("ParamType.__call__"));
    pull.assert_gate("failure", r"ParamType.\_\_call\_\_ caps it");
}
