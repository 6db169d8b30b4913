//! A verdict is for one head and one merge base. When a base moves, the same head can be another change.

use std::time::Duration;

use gavel_app::Persona;
use gavel_fakes::github::Fault;
use gavel_pipeline::Stage;
use gavel_records::Command;

use crate::scene::*;

const UPPER: [(&str, &str); 1] = [("src/c.rs", "upper();\n")];
const CRITICAL: &str = "[[rules]]\nrisk = \"critical\"";

/// The lower pull request has two commits. The second, by `colleague`, adds the cart. The upper one adds a file.
struct Stack {
    world: World,
    lower: FakePull,
    upper: FakePull,
    first_commit: String,
}

impl Stack {
    async fn with(line: &str, rules: &str) -> Self {
        let world = team(&format!("branches = [\"change-*\"]\n{rules}"));
        world.model.finds([high(CART, BUG)]);
        let lower = world.author.open_pull([("src/a.rs", "lower();\n")]);
        let first_commit = lower.head();
        lower.by("colleague").push([(CART, cart(line))]);
        let upper = world.author.open_pull_with(NewPull { base: Some(lower.branch()), ..NewPull::default() }, UPPER);
        world.drain().await;
        world.clock.advance(Duration::from_mins(5));
        Self { world, lower, upper, first_commit }
    }

    /// Takes the cart out of the lower pull request, and so puts it in the upper one.
    fn rewind(&self) {
        self.world.author.set_branch(&self.lower.branch(), &self.first_commit);
    }
}

fn unsubscribe_from_push(world: &World) {
    world.github.edit_app(world.github.app(Persona::Gatekeeper).id, |app| app.events.retain(|event| event != "push"));
}

/// A pass on a `main` that has the bug, and the commit before the bug.
async fn passed_above_a_bug(world: &World) -> (FakePull, String) {
    let clean = world.repo.tip("main");
    world.repo.commit("main", [(CART, cart(BUG))]);
    world.model.finds([high(CART, BUG)]);
    let pull = world.opens(UPPER).await;
    assert_eq!(pull.conclusion(), "success");
    (pull, clean)
}

#[tokio::test]
async fn rewinding_the_lower_pull_request_takes_the_upper_ones_pass_back_with_or_without_push_events() {
    for hears_pushes in [true, false] {
        let stack = Stack::with(BUG, "").await;
        assert_eq!([stack.lower.conclusion(), stack.upper.conclusion()], ["failure", "success"]);
        if !hears_pushes {
            unsubscribe_from_push(&stack.world);
        }

        stack
            .world
            .model
            .reviews(|call| if call.shows(BUG) { approve().still_open("F1") } else { approve().fixed("F1", CART) });
        stack.rewind();
        stack.world.drain().await;

        assert_eq!(stack.lower.conclusion(), "success");
        assert_blocked(&stack.upper);
        assert_eq!(stack.upper.last_review().state, "CHANGES_REQUESTED");
    }
}

#[tokio::test]
async fn rewinding_any_base_takes_a_pass_back_before_the_new_review_ends() {
    let world = team("");
    let (pull, clean) = passed_above_a_bug(&world).await;

    world.pause(Stage::Review);
    world.repo.set_branch("main", &clean);
    world.drain().await;
    assert_eq!(pull.conclusion(), "pending");

    world.resume(Stage::Review);
    world.drain().await;
    assert_blocked(&pull);
}

#[tokio::test]
async fn a_base_that_takes_in_some_of_a_pull_requests_commits_makes_it_another_change() {
    let world = team("");
    world.model.finds([high(CART, BUG)]);
    let pull = world.author.open_pull([(CART, cart(BUG))]);
    let with_bug = pull.head();
    world.pushes(&pull, UPPER).await;
    assert_blocked(&pull);

    world.repo.set_branch("main", &with_bug);
    world.drain().await;

    assert_eq!(pull.listed("files", "path"), ["src/c.rs"]);
}

#[tokio::test]
async fn a_base_that_only_moves_on_starts_no_run_and_costs_no_call_for_each_pull_request() {
    let world = team("");
    let mut pulls = Vec::new();
    for index in 0..10 {
        pulls.push(world.opens([(format!("src/{index}.rs"), "work();\n")]).await);
    }
    let runs: Vec<_> = pulls.iter().map(run_of).collect();
    world.repo.commit("main", [("first.rs", "first();\n")]);
    world.drain().await;
    let before = world.github.calls().len();

    world.repo.commit("main", [("second.rs", "second();\n")]);
    world.drain().await;

    assert_eq!(world.github.calls().len() - before, 3, "the list, the branch and its new commits");
    for (pull, run) in pulls.iter().zip(runs) {
        assert_eq!((world.run_of(pull).await, pull.review_states()), (run, vec!["APPROVED"]));
    }
}

#[tokio::test]
async fn a_rewind_that_leaves_the_merge_base_alone_starts_no_run() {
    let world = team("");
    let (fork_point, pull) = (world.repo.tip("main"), world.opens(UPPER).await);
    let run = run_of(&pull);
    world.repo.commit("main", [("other.rs", "other();\n")]);
    world.drain().await;

    world.repo.set_branch("main", &fork_point);
    world.drain().await;

    assert_eq!((world.run_of(&pull).await, pull.conclusion()), (run, "success".into()));
}

#[tokio::test]
async fn a_push_to_the_base_does_not_review_pull_requests_from_before_gavel() {
    let world = team("");
    let pull = world.author.open_pull(UPPER);
    world.github.take_webhooks();
    world.repo.commit("main", [("other.rs", "other();\n")]);
    world.drain().await;
    assert_eq!(pull.check("gavel"), None);
}

#[tokio::test]
async fn no_pass_is_written_past_a_rewind_that_gavel_was_not_told_of() {
    let world = team("");
    unsubscribe_from_push(&world);
    let clean = world.repo.tip("main");
    world.repo.commit("main", [(CART, cart(BUG))]);
    world.model.finds([high(CART, BUG)]);
    world.pause(Stage::Decide);
    let pull = world.opens(UPPER).await;

    world.repo.set_branch("main", &clean);
    world.resume(Stage::Decide);
    world.drain().await;

    assert_blocked(&pull);
    assert!(!world.repo.check_runs(&pull.head()).iter().any(|check| check.passes()));
}

#[tokio::test]
async fn without_push_events_a_rewind_is_noticed_at_the_next_event_on_that_base() {
    let world = team("");
    unsubscribe_from_push(&world);
    let (pull, clean) = passed_above_a_bug(&world).await;
    let other = world.opens([("src/d.rs", "other();\n")]).await;
    world.repo.set_branch("main", &clean);

    other.edit_body("Ready.");
    world.drain().await;

    assert_blocked(&pull);
}

#[tokio::test]
async fn a_pass_does_not_stand_when_its_merge_base_cannot_be_read() {
    let world = team("");
    let (pull, clean) = passed_above_a_bug(&world).await;
    world.github.fail("GET", "/compare/", usize::MAX, Fault::status(404));
    world.repo.set_branch("main", &clean);
    world.drain().await;
    pull.assert_gate("action_required", "GitHub answered 404");
}

#[tokio::test]
async fn an_approval_does_not_carry_to_what_a_moved_base_adds() {
    let stack @ Stack { world, upper, .. } = &Stack::with(FIX, CRITICAL).await;
    upper.by("maintainer").approve();
    world.drain().await;
    assert_eq!(upper.conclusion(), "success");

    stack.rewind();
    world.drain().await;
    assert_waits_for(upper, &["pull_approval"]);
    upper.push_empty_commit();
    world.drain().await;
    assert_waits_for(upper, &["pull_approval"]);
}

#[tokio::test]
async fn an_approval_after_a_rewind_counts_and_follows_its_change() {
    let stack @ Stack { world, upper, .. } = &Stack::with(FIX, CRITICAL).await;
    stack.rewind();
    world.drain().await;
    world.clock.advance(Duration::from_secs(1));

    upper.by("maintainer").approve();
    world.drain().await;
    assert_eq!(upper.conclusion(), "success");
    upper.push_empty_commit();
    world.drain().await;
    assert_eq!(upper.conclusion(), "success");
}

#[tokio::test]
async fn an_approval_that_arrives_after_a_rewind_is_of_the_change_that_was_seen() {
    let stack @ Stack { world, upper, .. } = &Stack::with(FIX, CRITICAL).await;
    upper.by("maintainer").approve();
    let late = world.github.take_webhooks().remove(0);
    stack.rewind();
    world.drain().await;
    world.clock.advance(Duration::from_mins(5));

    world.stages.receive(&late).await;
    world.drain().await;

    assert_waits_for(upper, &["pull_approval"]);
}

#[tokio::test]
async fn an_override_does_not_carry_to_what_a_moved_base_adds() {
    let stack @ Stack { world, upper, .. } = &Stack::with(FIX, CRITICAL).await;
    ask(world, upper, "admin", "/gavel override read by hand").await;
    assert_eq!(upper.conclusion(), "success");
    let old_run = run_of(upper);

    stack.rewind();
    world.drain().await;

    assert_waits_for(upper, &["pull_approval"]);
    assert_says(&order(world, &old_run, Command::Override { reason: "again".into() }).await, "has changed");
}

#[tokio::test]
async fn whoever_wrote_what_a_moved_base_adds_may_not_decide() {
    let stack @ Stack { world, upper, .. } = &Stack::with(BUG, "").await;
    stack.rewind();
    world.drain().await;

    assert_says(&ask(world, upper, "colleague", "/gavel waive F1 mine").await, "wrote or pushed");
    assert_says(&ask(world, upper, "maintainer", "/gavel waive F1 intended").await, "F1 is waived");
}

#[tokio::test]
async fn a_merge_queue_does_not_take_a_pass_from_another_base_while_the_webhook_is_late() {
    for is_retargeted in [true, false] {
        let world = team("branches = [\"lax\"]");
        let clean = world.repo.tip("main");
        let base = if is_retargeted { "lax" } else { "main" };
        world.repo.commit(base, [(CART, cart(BUG))]);
        world.model.finds([high(CART, BUG)]);
        let pull = world.author.open_pull_with(NewPull { base: Some(base.into()), ..NewPull::default() }, UPPER);
        world.drain().await;
        if is_retargeted {
            pull.retarget("main")
        } else {
            world.repo.set_branch("main", &clean)
        }
        world.lose_webhooks();
        assert_eq!(pull.conclusion(), "success");

        let commit = pull.enqueue();
        world.drain().await;

        let checks = world.repo.check_runs(&commit);
        assert_eq!(checks.last().and_then(|check| check.conclusion.as_deref()), Some("failure"));
        assert!(!checks.iter().any(|check| check.passes()));
    }
}

#[tokio::test]
async fn a_pass_waits_for_an_unnoticed_pull_request_whose_base_already_holds_the_commit() {
    let world = team("branches = [\"release\"]");
    world.author.commit("topic", UPPER);
    world.author.set_branch("release", "topic");
    world.author.open_pull_from("topic", "release").convert_to_draft();
    world.lose_webhooks();

    let pull = world.author.open_pull_from("topic", "main");
    world.drain().await;

    assert_eq!(pull.conclusion(), "action_required");
}
