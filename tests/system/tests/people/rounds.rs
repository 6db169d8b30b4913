//! The ledger, remembered answers, and what each round shows to people and to coding agents.

use serde_json::json;

use crate::scene::*;

const CLOSE: &str = "order.close();";

#[tokio::test]
async fn a_finding_keeps_its_id_in_every_round() {
    let world = team("");
    let pull = blocked(&world).await;
    world.model.answers(approve().with(critical(CART, CLOSE)).with(high(CART, BUG)));
    world.pushes(&pull, [(CART, filler("LIMIT", 5) + &cart(BUG))]).await;
    assert_eq!(findings(&pull), ["F2 blocking", "F1 blocking"]);
    assert_eq!(pull.listed("findings", "line"), ["14", "11"]);

    world.model.answers(approve().fixed("F1", CART).with(high(CART, GUARD)));
    world.pushes(&pull, [(CART, cart(&format!("{GUARD}\n{FIX}")))]).await;
    assert_eq!(findings(&pull), ["F2 blocking", "F3 blocking", "F1 fixed"]);
    assert_eq!(pull.report()["run"]["round"], 3);
}

#[tokio::test]
async fn the_same_change_is_never_reviewed_twice() {
    let world = team("");
    let pull = blocked(&world).await;
    let first = pull.report()["findings"].clone();
    let is_the_same = async |pull: &FakePull| {
        world.drain().await;
        assert_eq!((&pull.report()["findings"], &pull.report()["run"]["round"]), (&first, &json!(1)));
        assert_eq!(world.model.calls().len(), 0);
    };
    pull.push_empty_commit();
    is_the_same(&pull).await;
    is_the_same(&world.author.open_pull([(CART, cart(BUG))])).await;
}

#[tokio::test]
async fn new_authority_docs_or_instructions_get_a_new_review() {
    for edit in [
        ("AGENTS.md", "# Money\nUse cents.\n"),
        (POLICY, "[[reviewers]]\nname = \"code\"\ninstructions = \"Mind fees.\""),
    ] {
        let world = team("");
        let pull = blocked(&world).await;
        world.repo.commit("main", [edit]);
        pull.rebase();
        world.drain().await;
        assert_eq!(world.model.take_reviews().len(), 1);
        assert_blocked(&pull);
    }
}

#[tokio::test]
async fn a_late_low_finding_on_lines_already_read_is_a_suggestion() {
    let world = team("");
    let pull = blocked(&world).await;
    world.model.answers(approve().fixed("F1", CART).with(low(CART, CLOSE)));
    world.pushes(&pull, [(CART, cart(FIX))]).await;
    assert_eq!(findings(&pull), ["F2 suggestion", "F1 fixed"]);
    pull.push_empty_commit();
    world.drain().await;
    assert_eq!(pull.conclusion(), "success");
}

#[tokio::test]
async fn a_low_finding_on_a_new_line_and_a_late_graver_one_both_block() {
    let world = team("");
    let pull = blocked(&world).await;
    world.model.answers(approve().fixed("F1", CART).with(medium(CART, CLOSE)).with(low(CART, FIX)));
    world.pushes(&pull, [(CART, cart(FIX))]).await;
    assert_eq!(findings(&pull), ["F2 blocking", "F3 blocking", "F1 fixed"]);
}

#[tokio::test]
async fn at_the_round_cap_a_person_is_asked_and_pushes_are_still_reviewed() {
    let world = team("");
    let pull = blocked(&world).await;
    for (round, next) in [(2, "rework"), (3, "rework"), (4, "rework"), (5, "human"), (6, "human")] {
        world.pushes(&pull, [(CART, cart(BUG) + &filler("TRY", round))]).await;
        assert_eq!((&pull.report()["next"], world.model.take_reviews().len()), (&json!(next), 1), "round {round}");
    }
    world.model.answers(approve().fixed("F1", CART));
    world.pushes(&pull, [(CART, cart(FIX))]).await;
    assert_fixed(&pull);
}

#[tokio::test]
async fn the_round_cap_counts_only_blocked_rounds_in_a_row() {
    let world = team("max_rounds = 2");
    let pull = world.opens([(CART, cart(FIX))]).await;
    for round in 2..=4 {
        world.pushes(&pull, [(CART, cart(FIX) + &filler("TRY", round))]).await;
    }
    world.model.finds([high(CART, BUG)]);
    for (round, next) in [(5, "rework"), (6, "human")] {
        world.pushes(&pull, [(CART, cart(BUG) + &filler("TRY", round))]).await;
        assert_eq!((&pull.report()["run"]["round"], &pull.report()["next"]), (&json!(round), &json!(next)));
    }
}

#[tokio::test]
async fn an_open_finding_is_never_posted_twice() {
    let world = team("");
    let pull = blocked(&world).await;
    world.model.finds([high(CART, BUG), high(CART, GUARD)]);
    world.pushes(&pull, [(CART, cart(&format!("{GUARD}\n    {BUG}")))]).await;
    pull.push_empty_commit();
    world.drain().await;
    let comments = pull.gavel_reviews().into_iter().flat_map(|review| review.comments);
    assert_eq!(comments.map(|comment| comment.body[..6].to_owned()).collect::<Vec<_>>(), ["**F1**", "**F2**"]);
    assert_says(&pull.last_review().body, "still open");
}

#[tokio::test]
async fn annotations_take_the_place_of_inline_comments_and_go_with_the_fix() {
    let world = team("findings_as = \"annotations\"");
    let pull = blocked(&world).await;
    let annotations = pull.gate().annotations;
    assert_eq!(
        (annotations.len(), &annotations[0]["path"], &annotations[0]["start_line"]),
        (1, &json!(CART), &json!(6))
    );
    assert_eq!(pull.only_review().comments, []);
    world.model.answers(approve().fixed("F1", CART));
    world.pushes(&pull, [(CART, cart(FIX))]).await;
    assert!(pull.gate().annotations.is_empty());
}

#[tokio::test]
async fn the_check_carries_the_report_for_coding_agents() {
    let pull = blocked(&team("")).await;
    let report: gavel_verdict::Report = serde_json::from_value(pull.report()).unwrap();
    assert_eq!((report.version, report.verdict.name(), report.next.name()), (1, "request_changes", "rework"));
    let finding = &report.findings[0];
    assert_eq!((finding.path.as_deref(), finding.line, finding.quote.as_deref()), (Some(CART), Some(6), Some(BUG)));
    assert_eq!(report.run.unwrap().head, pull.head());
}

#[tokio::test]
async fn the_agent_is_mentioned_once_a_round_and_only_for_rework() {
    let world = team("mention = \"@claude\"\nmax_rounds = 3");
    let pull = blocked(&world).await;
    let mention = &gavel_comments(&pull)[0];
    assert!(mention.starts_with("@claude") && mention.contains("F1") && mention.contains(BUG), "{mention}");

    pull.push_empty_commit();
    world.drain().await;
    assert_eq!(gavel_comments(&pull).len(), 1);
    for round in [2, 3] {
        world.pushes(&pull, [(CART, cart(BUG) + &filler("TRY", round))]).await;
        assert_eq!(gavel_comments(&pull).len(), 2);
    }
    assert_eq!(gavel_comments(&*world.opens([("a.rs", "fn a() {}\n")]).await), [""; 0]);
    assert_eq!(gavel_comments(&*held(&world).await), [""; 0]);
}

const OLD_FAULT: &str = "let price = order.price();";

async fn with_old_faults(world: &World, faults: impl IntoIterator<Item = Finding>) -> FakePull {
    world.repo.commit("main", [(CART, cart(BUG))]);
    world.model.finds(faults.into_iter().map(Finding::out_of_scope));
    world.opens([(CART, cart(FIX))]).await
}

#[tokio::test]
async fn an_out_of_scope_finding_becomes_one_issue_where_the_policy_asks() {
    for (policy, issues) in [("", 0), ("follow_up_issues = true", 1)] {
        let world = team(policy);
        let pull = with_old_faults(&world, [high(CART, OLD_FAULT)]).await;
        assert_eq!((pull.conclusion(), findings(&pull)), ("success".into(), vec!["F1 out_of_scope".into()]));
        world.pushes(&pull, [(CART, cart(FIX) + "// More.\n")]).await;
        world.opens([(CART, cart(GUARD))]).await;
        assert_eq!(world.repo.issues().len(), issues);
        assert!(world.repo.issues().iter().all(|issue| issue.body.contains(OLD_FAULT)));
    }
}

#[tokio::test]
async fn a_security_finding_never_becomes_a_public_issue() {
    let fault = || medium(CART, OLD_FAULT);
    for faults in [
        vec![fault().set("category", "security")],
        vec![fault().citing("builtin#security")],
        vec![high(CART, OLD_FAULT), fault().set("category", "security").saying("Anyone can set the price.")],
    ] {
        for is_private in [false, true] {
            let world = team("follow_up_issues = true");
            if is_private {
                world.repo.make_private();
            }
            with_old_faults(&world, faults.clone()).await;
            assert_eq!(world.repo.issues().len(), usize::from(is_private));
        }
    }
}
