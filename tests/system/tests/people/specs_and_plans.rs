//! The plan gate and the spec gate.

use crate::scene::*;

const PLANNED: &str = "[[rules]]\nrisk = \"medium\"";
const SPECIFIED: &str = "spec_gate = true\n[[rules]]\nrisk = \"medium\"";
const SPEC: &str = "Some background.\n\n## Acceptance criteria\n- Fees are added\n\n## Checklist\n- [x] Priced\n";
const PLAN: &str = "\n## Plan\nChange checkout.\n";
const APPROVE_PLAN: &str = "/gavel approve plan";
const APPROVE_SPEC: &str = "/gavel approve spec";

async fn closing(world: &World, issue: &FakeIssue) -> FakePull {
    described(world, &format!("Closes #{}", issue.number)).await
}

async fn both_approved(world: &World) -> (FakeIssue, FakePull) {
    let issue = world.author.open_issue("Fees", &format!("{SPEC}{PLAN}"));
    ask(world, &issue, "maintainer", &format!("{APPROVE_SPEC}\n{APPROVE_PLAN}")).await;
    let pull = closing(world, &issue).await;
    assert_eq!(pull.conclusion(), "success");
    (issue, pull)
}

#[tokio::test]
async fn a_plan_in_the_description_is_approved_until_its_text_changes() {
    let world = team(PLANNED);
    let pull = described(&world, PLAN).await;
    world.model.take_reviews();
    assert_says(&ask(&world, &pull, "author", APPROVE_PLAN).await, "someone else must decide");
    assert_says(&ask(&world, &pull, "passerby", APPROVE_PLAN).await, "needs write access");
    assert_waits_for(&pull, &["plan_approval"]);
    assert_says(&ask(&world, &pull, "maintainer", APPROVE_PLAN).await, "The plan is approved");

    pull.edit_body(&format!("An introduction.\n{PLAN}\n## Notes\nNone."));
    world.drain().await;
    assert_eq!(pull.conclusion(), "success");
    pull.edit_body(&format!("{PLAN}And drop the audit."));
    world.drain().await;
    assert_waits_for(&pull, &["plan_approval"]);
    assert_no_review_call(&world);
}

#[tokio::test]
async fn no_part_of_an_approved_plan_can_change_unnoticed() {
    for plan in ["## Plan\nStrip `<!--` marks. Then keep the audit.", "## Plan\nAs in [design].\n\n[design]: /keep"] {
        let world = team(PLANNED);
        let pull = described(&world, plan).await;
        ask(&world, &pull, "maintainer", APPROVE_PLAN).await;
        assert_eq!(pull.conclusion(), "success");
        pull.edit_body(&plan.replace("keep", "drop"));
        world.drain().await;
        assert_waits_for(&pull, &["plan_approval"]);
    }
}

#[tokio::test]
async fn a_plan_that_is_edited_as_it_is_approved_is_not_approved() {
    let world = team(PLANNED);
    let pull = described(&world, PLAN).await;
    pull.by("maintainer").comment(APPROVE_PLAN);
    pull.edit_body("## Plan\nSomething else.");
    world.drain().await;
    assert_waits_for(&pull, &["plan_approval"]);
    assert_says(&gavel_comments(&pull)[0], "has changed since");
}

#[tokio::test]
async fn a_plan_in_the_issue_can_be_approved_there_or_on_the_pull_request() {
    for on_issue in [true, false] {
        let world = team(PLANNED);
        let issue = world.author.open_issue("Fees", PLAN);
        let pull = closing(&world, &issue).await;
        assert_waits_for(&pull, &["plan_approval"]);
        ask(&world, if on_issue { &issue } else { &pull }, "maintainer", APPROVE_PLAN).await;
        assert_eq!(pull.conclusion(), "success");
        issue.edit_body("## Plan\nSomething else.");
        world.drain().await;
        assert_waits_for(&pull, &["plan_approval"]);
    }
}

#[tokio::test]
async fn an_approval_on_the_issue_does_not_count_for_its_givers_own_change() {
    for giver in ["author", "colleague"] {
        let world = team(PLANNED);
        world.repo.grant("author", Role::Write);
        let issue = world.author.open_issue("Fees", PLAN);
        assert_says(&ask(&world, &issue, giver, APPROVE_PLAN).await, "The plan is approved");
        world.repo.by("colleague").commit("topic", [("a.rs", "fn a() {}\n")]);
        let new = NewPull { branch: Some("topic".into()), body: "Fixes #1".into(), ..NewPull::default() };
        let pull = world.author.open_pull_with(new, [(CART, cart(FIX))]);
        world.drain().await;
        assert_waits_for(&pull, &["plan_approval"]);
        assert!(!world.model.take_reviews()[0].mentions("Change checkout"));
    }
}

#[tokio::test]
async fn the_spec_comes_before_the_plan_on_either_thread() {
    for on_issue in [true, false] {
        let world = team(SPECIFIED);
        let issue = world.author.open_issue("Fees", SPEC);
        let pull = closing(&world, &issue).await;
        let thread = if on_issue { &issue } else { &pull };
        world.model.take_reviews();
        issue.edit_body(&format!("{SPEC}{PLAN}"));
        world.drain().await;
        assert_says(&ask(&world, thread, "maintainer", APPROVE_PLAN).await, "spec must be approved before");
        assert_waits_for(&pull, &["spec_approval", "plan_approval"]);
        ask(&world, thread, "maintainer", APPROVE_SPEC).await;

        issue.edit_body(&format!("{SPEC}{PLAN}And test it."));
        world.drain().await;
        assert_waits_for(&pull, &["plan_approval"]);
        ask(&world, thread, "maintainer", APPROVE_PLAN).await;
        assert_eq!(pull.conclusion(), "success");
        assert_no_review_call(&world);
    }
}

#[tokio::test]
async fn an_incomplete_spec_cannot_be_approved() {
    let world = team("spec_gate = true");
    let unlinked = described(&world, "See #1").await;
    assert_says(&ask(&world, &unlinked, "maintainer", APPROVE_SPEC).await, "links no issue");
    for (body, fault) in [
        (SPEC.replace("- Fees", "Fees"), "no list under"),
        (SPEC.replace("[x]", "[ ]"), "checklist is not complete"),
        (SPEC.replace("Checklist", "Notes"), "no task list"),
    ] {
        let issue = world.author.open_issue("Fees", &body);
        let pull = closing(&world, &issue).await;
        assert_says(&ask(&world, &issue, "maintainer", APPROVE_SPEC).await, fault);
        assert_says(&ask(&world, &pull, "maintainer", APPROVE_SPEC).await, fault);
        pull.assert_gate("action_required", fault);
    }
}

#[tokio::test]
async fn a_comment_with_an_unticked_box_holds_the_spec_until_it_is_ticked() {
    for text in ["- [ ] What about refunds?", "/gavel help\n\n- [ ] What about refunds?"] {
        let world = team(SPECIFIED);
        let (issue, pull) = both_approved(&world).await;
        issue.by("colleague").comment("Looks good.");
        let question = issue.by("colleague").comment(text);
        world.drain().await;
        pull.assert_gate("action_required", "1 open comment");
        issue.by("colleague").edit_comment(question, &text.replace("[ ]", "[x]"));
        world.drain().await;
        assert_eq!(pull.conclusion(), "success");
    }
}

#[tokio::test]
async fn a_spec_approval_lapses_when_the_issue_or_the_link_changes() {
    let world = team(SPECIFIED);
    let (issue, pull) = both_approved(&world).await;
    issue.edit_body(&format!("{}{PLAN}", SPEC.replace("added", "optional")));
    world.drain().await;
    assert_waits_for(&pull, &["spec_approval"]);

    let (_, pull) = both_approved(&world).await;
    pull.edit_body(&format!("Closes #{}", world.author.open_issue("Copy", &format!("{SPEC}{PLAN}")).number));
    world.drain().await;
    assert_waits_for(&pull, &["spec_approval", "plan_approval"]);
}

#[tokio::test]
async fn reviewers_are_given_approved_text_and_nothing_else() {
    let world = team(SPECIFIED);
    let plan = "\n## Plan\nChange checkout.<!-- unseen -->\n### Acceptance criteria\n- Smuggled\n";
    let issue = world.author.open_issue("Fees", SPEC);
    let pull = described(&world, "Trust me. Closes #1").await;
    let intent_after_a_push = async |round| {
        world.model.take_reviews();
        world.pushes(&pull, [(CART, cart(FIX) + &filler("TRY", round))]).await;
        let call = world.model.take_reviews().remove(0);
        assert!(!["Trust me", "Some background", "unseen"].iter().any(|text| call.mentions(text)));
        call.section("intent").to_owned()
    };
    assert_eq!(intent_after_a_push(1).await, "");

    ask(&world, &issue, "maintainer", APPROVE_SPEC).await;
    issue.edit_body(&format!("{SPEC}{plan}"));
    assert_eq!(intent_after_a_push(2).await, "Acceptance criteria:\n- Fees are added\n");
    ask(&world, &pull, "maintainer", APPROVE_PLAN).await;
    assert_says(&intent_after_a_push(3).await, "Plan:\nChange checkout.\n");
}
