//! What reaches GitHub is whole, safe and there once, however GitHub behaves.

use std::time::Duration;

use gavel_fakes::github::{Edit, FakePull, Fault};
use gavel_pipeline::{Clock, Envelope, Failure, Queue, Stage};
use gavel_system_tests::{Purpose, Shown, World, approve, high, low};

const CHANGE: [(&str, &str); 1] = [("src/a.rs", "oops();\n")];

fn world_with_a_blocker() -> World {
    let world = World::start();
    world.model.finds([high("src/a.rs", "oops();")]);
    world
}

fn everything_posted(pull: &FakePull) -> String {
    let (check, review) = (pull.gate(), pull.only_review());
    let inline: String = review.comments.iter().map(|comment| comment.body.as_str()).collect();
    format!("{}\n{}\n{}\n{:?}\n{}\n{inline}", check.title, check.summary, check.text, check.annotations, review.body)
}

#[tokio::test]
async fn a_finding_outside_every_hunk_moves_to_the_body_and_still_counts() {
    let world = World::start();
    let lines: String = (1..=30).map(|line| format!("step({line});\n")).collect();
    world.repo.commit("main", [("a.rs", lines.as_str())]);
    world.model.finds([high("a.rs", "step(20);").saying("Far away."), high("a.rs", "changed();")]);

    let pull = world.opens([("a.rs", lines.replace("step(10);", "changed();"))]).await;

    let review = pull.only_review();
    assert_eq!(pull.listed("findings", "status"), ["blocking", "blocking"]);
    assert!(review.comments.len() == 1 && review.comments[0].line == 10 && review.body.contains("Far away."));
}

#[tokio::test]
async fn anchors_that_github_refuses_move_to_the_body() {
    let world = world_with_a_blocker();
    world.github.fail("POST", "/reviews", 1, Fault::status(422));

    let review = world.opens(CHANGE).await.only_review();

    assert!(review.state == "CHANGES_REQUESTED" && review.comments.is_empty() && review.body.contains("**Fix:**"));
}

#[tokio::test]
async fn too_many_findings_are_trimmed_blockers_first_and_counted() {
    let world = World::start();
    world.policy("threshold = \"high\"");
    let (path, quote) = (|file| format!("f{file:03}.rs"), |file| format!("call({file});"));
    let long = |finding: gavel_system_tests::Finding| finding.saying(&"é<".repeat(490));
    let suggestions = (0..30).map(|file| long(low(&path(file), &quote(file))));
    world.model.finds(suggestions.chain([high(&path(30), &quote(30)).saying("The one that matters.")]));

    let pull = world.opens((0..=30).map(|file| (path(file), quote(file) + "\n"))).await;

    for text in [pull.only_review().body, pull.gate().summary] {
        assert!(text.len() <= 65_535 && text.contains("The one that matters.") && text.contains("more were cut"));
    }
    let report = pull.report();
    assert_eq!(report["findings"][0]["status"], "blocking");
    assert_eq!(pull.listed("findings", "id").len() as u64 + report["omitted"]["findings"].as_u64().unwrap(), 31);
}

#[tokio::test]
async fn a_credential_is_masked_wherever_it_would_show() {
    let token = format!("ghp_{}", "aB3dE6".repeat(6));
    for policy in ["", "findings_as = \"annotations\""] {
        let (world, said) = (World::start(), format!("It holds {token}."));
        world.policy(policy);
        world.model.finds([high("a.rs", &token).saying(&said).set("suggested_fix", said.as_str())]);
        world.model.on(Purpose::Summary, move |_| gavel_system_tests::Reply::Text(said.clone()));

        let posted = everything_posted(&world.opens([("a.rs", format!("let key = \"{token}\";\n"))]).await);

        assert!(posted.contains("It holds") && !posted.contains(&token[4..]), "{posted}");
    }
    let world = World::start();
    world.model.answers(Failure::permanent(format!("bad key {token}")));
    assert!(!everything_posted(&world.opens(CHANGE).await).contains(&token[4..]));
}

#[tokio::test]
async fn markup_in_a_finding_stays_text() {
    let hostile = "@acme/team <img src=x> ![x](https://example.com/x.png) </details> ``` <!-- gavel:0 -->";
    let world = World::start();
    world.model.finds([high("src/a.rs", "oops();").saying(hostile).set("suggested_fix", hostile)]);
    world.model.on(Purpose::Summary, move |_| hostile);

    let pull = world.opens(CHANGE).await;

    let review = pull.only_review();
    for text in [&review.body, &review.comments[0].body, &pull.gate().summary] {
        let live = ["@acme", "<img", "![x]", "https://", "</details>", "<!-- gavel:0 "];
        assert!(text.contains("acme/team") && !live.iter().any(|markup| text.contains(markup)), "{text}");
    }
    assert_eq!(pull.listed("findings", "description"), [hostile]);
}

#[tokio::test]
async fn a_write_that_landed_but_answered_502_is_not_made_again() {
    for (method, path) in [("POST", "/reviews"), ("POST", "/check-runs"), ("PATCH", "/check-runs")] {
        let world = world_with_a_blocker();
        world.github.fail(method, path, 1, Fault::LandedButFailed);

        let pull = world.opens(CHANGE).await;

        assert_eq!((pull.only_review().state, pull.conclusion().as_str()), ("CHANGES_REQUESTED", "failure"));
        assert_eq!(world.repo.check_runs(&pull.head()).len(), 1, "{method} {path}");
    }
}

#[tokio::test]
async fn a_list_that_omits_gavels_review_brings_no_second_one() {
    let world = world_with_a_blocker();
    world.github.fail("POST", "/reviews", 1, Fault::LandedButFailed);
    world.github.fail("GET", "/reviews", 1, Fault::OmitNewestReview);
    let pull = world.opens(CHANGE).await;

    world.github.fail("GET", "/reviews", usize::MAX, Fault::OmitNewestReview);
    world.queue.send(&[Envelope::nudge(Stage::Post, &world.run_of(&pull).await)]).await.unwrap();
    world.drain().await;

    assert_eq!(pull.review_states(), ["CHANGES_REQUESTED"]);
}

#[tokio::test]
async fn a_token_that_expires_before_the_post_costs_no_second_model_call() {
    let world = World::start();
    world.pause(Stage::Decide);
    let pull = world.opens(CHANGE).await;

    world.github.expire_tokens();
    world.resume(Stage::Decide);
    world.drain().await;

    assert!(world.github.calls().iter().any(|call| call.status == 401));
    assert_eq!((pull.only_review().state, world.model.take_reviews().len()), ("APPROVED", 1));
}

#[tokio::test]
async fn throttled_writes_wait_as_long_as_github_asks_and_nothing_is_lost() {
    let world = world_with_a_blocker();
    world.policy("intent = false");
    let start = world.clock.now();
    world.github.fail("POST", "/reviews", 1, Fault::throttled(403, 120));
    world.github.fail("PATCH", "/check-runs", 1, Fault::throttled(403, 120));

    let pull = world.opens(CHANGE).await;

    assert_eq!(pull.conclusion(), "failure");
    assert!(pull.only_review().submitted >= start + Duration::from_secs(120), "{:?}", pull.only_review().submitted);
    assert!(world.queue.dead_letters().is_empty());
}

#[tokio::test]
async fn a_clean_review_replaces_gavels_own_request_for_changes_and_nobody_elses() {
    let world = world_with_a_blocker();
    let pull = world.opens([("src/a.rs", "oops();\n"), ("src/b.rs", "fine();\n")]).await;
    pull.by("admin").request_changes("Not yet.");

    world.model.answers(approve().fixed("F1", "src/a.rs"));
    world.pushes(&pull, [Edit::delete("src/a.rs")]).await;

    let states: Vec<_> = pull.reviews().iter().map(|review| format!("{} {}", review.author, review.state)).collect();
    assert_eq!(states, ["gavel[bot] CHANGES_REQUESTED", "admin CHANGES_REQUESTED", "gavel[bot] APPROVED"]);
}

#[tokio::test]
async fn a_hold_dismisses_gavels_earlier_approval() {
    let world = World::start();
    let pull = world.opens(CHANGE).await;

    world.model.answers(approve().set("verdict", "abstain"));
    world.pushes(&pull, [("src/b.rs", "more();\n")]).await;

    assert_eq!(pull.review_states(), ["DISMISSED", "COMMENTED"]);
}

#[tokio::test]
async fn a_review_that_can_never_be_posted_leaves_a_hold_with_the_cause() {
    let world = World::start();
    world.github.fail("POST", "/reviews", usize::MAX, Fault::status(403));

    world.opens(CHANGE).await.assert_gate("action_required", "GitHub answered 403");
}
