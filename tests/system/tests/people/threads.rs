//! Commands in the thread of an inline finding.

use gavel_fakes::github::Fault;

use crate::scene::*;

const OTHER: &str = "audit::record(order.id());";

/// F1 and F2, and the first comment of each one's thread.
async fn two_blockers(world: &World) -> (FakePull, [u64; 2]) {
    world.model.finds([high(CART, BUG), high(CART, OTHER)]);
    let pull = world.opens([(CART, cart(BUG))]).await;
    let threads = ["F1", "F2"].map(|id| thread_of(&pull, id));
    (pull, threads)
}

#[tokio::test]
async fn a_waiver_in_a_findings_thread_needs_no_id_and_is_answered_there() {
    for four_apps in [false, true] {
        let world = staffed(World::with(|setup| setup.four_apps = four_apps), "");
        let (pull, [_, second]) = two_blockers(&world).await;
        let answer = ask_in_thread(&world, &pull, second, "maintainer", "/gavel waive It is audited elsewhere").await;
        assert_says(&answer, "F2 is waived by maintainer");
        assert_eq!((findings(&pull), gavel_comments(&pull)), (vec!["F1 blocking".into(), "F2 waived".into()], vec![]));
        assert_eq!(pull.report()["findings"][1]["waiver"]["why"], "It is audited elsewhere");
    }
}

#[tokio::test]
async fn an_id_that_is_given_wins_and_other_commands_work_there_too() {
    let world = team("");
    let (pull, [_, second]) = two_blockers(&world).await;
    assert_says(&ask_in_thread(&world, &pull, second, "maintainer", "/gavel waive F1 Fine").await, "F1 is waived");
    assert_says(&ask_in_thread(&world, &pull, second, "author", "/gavel explain").await, "request_changes");
    assert_says(&ask_in_thread(&world, &pull, second, "maintainer", "/gavel waive").await, "this needs a reason");
    assert_says(&ask_in_thread(&world, &pull, second, "author", "/gavel waive Mine").await, "Refused");
    assert_eq!(findings(&pull), ["F2 blocking", "F1 waived"]);
}

#[tokio::test]
async fn a_thread_that_only_looks_like_a_findings_names_no_finding() {
    let world = team("");
    let (pull, _) = two_blockers(&world).await;
    for (who, line) in [("author", 6), ("helper[bot]", 2)] {
        let planted = pull.by(who).comment_on_line(CART, line, "**F1** low\n\nA typo.");
        let answer = ask_in_thread(&world, &pull, planted, "maintainer", "/gavel waive Only a typo").await;
        assert_says(&answer, "this needs a finding and");
    }
    assert_eq!(findings(&pull), ["F1 blocking", "F2 blocking"]);
}

#[tokio::test]
async fn the_answer_goes_to_the_conversation_if_the_thread_is_gone() {
    let world = team("");
    let (pull, [first, _]) = two_blockers(&world).await;
    pull.reply(first, "/gavel help");
    pull.delete_comment(first);
    world.drain().await;
    assert_says(&gavel_comments(&pull)[0], "Each command starts a line");
}

#[tokio::test]
async fn a_reply_that_landed_though_github_reported_a_failure_is_not_repeated() {
    let world = team("");
    let (pull, [first, _]) = two_blockers(&world).await;
    world.github.fail("POST", "/replies", 1, Fault::LandedButFailed);
    ask_in_thread(&world, &pull, first, "author", "/gavel help").await;
}

#[tokio::test]
async fn the_answer_goes_to_the_conversation_while_gavel_has_a_pending_review() {
    let world = team("");
    let (pull, [first, _]) = two_blockers(&world).await;
    world.github.fail("POST", "/reviews", 1, Fault::LeftPending);
    pull.push_empty_commit();
    world.drain_until(|| pull.review_states().contains(&"PENDING")).await;

    pull.reply(first, "/gavel help");
    world.drain().await;

    assert_says(&gavel_comments(&pull).concat(), "Each command starts a line");
}
