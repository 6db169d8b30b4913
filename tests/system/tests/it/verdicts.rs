//! A pull request goes in, and a verdict that code computed comes out.

use std::time::Duration;

use gavel_fakes::github::FakePull;
use gavel_pipeline::{Envelope, Failure, Queue, Stage};
use gavel_records::Progress;
use gavel_system_tests::{Purpose, Reply, Shown, World, approve, high, low, request_changes};
use gavel_verdict::{Next, Verdict};

const CHANGE: [(&str, &str); 1] = [("src/auth.rs", "retry(&self.token)\n")];

fn world_with_a_blocker() -> World {
    let world = World::start();
    world.model.finds([high("src/auth.rs", "retry(&self.token)")]);
    world
}

/// Stores a decision that `decide` never made, and hands it to `post`.
async fn forge(world: &World, pull: &FakePull, verdict: Verdict, revisions_behind: u32) {
    let run = world.run_of(pull).await;
    let forged = Progress::update(&world.table, &run, |progress| {
        let decided = progress.decided.as_mut().expect("a decision");
        (decided.verdict, decided.next) = (verdict, Next::Merge);
        let facts = progress.facts.as_mut().expect("facts");
        facts.revision = decided.revision + revisions_behind;
    });
    forged.await.expect("a store");
    world.queue.send(&[Envelope::nudge(Stage::Post, &run)]).await.expect("a queue");
    world.resume(Stage::Post);
    world.drain().await;
}

#[tokio::test]
async fn an_approving_model_cannot_pass_its_own_blocker() {
    let pull = world_with_a_blocker().opens(CHANGE).await;

    pull.assert_gate("failure", "Changes requested");
    assert_eq!(pull.only_review().state, "CHANGES_REQUESTED");
    assert_eq!(pull.listed("findings", "status"), ["blocking"]);
    assert_eq!(pull.listed("reviewers", "model_verdict"), ["approve", "approve"]);
}

#[tokio::test]
async fn a_clean_answer_is_approved_with_one_app_or_four() {
    for (four_apps, reviewer) in [(false, "gavel[bot]"), (true, "gavel-reviewer[bot]")] {
        let pull = World::with(|setup| setup.four_apps = four_apps).opens(CHANGE).await;

        pull.assert_gate("success", "Approved");
        assert_eq!((pull.only_review().state, pull.only_review().author.as_str()), ("APPROVED", reviewer));
    }
}

#[tokio::test]
async fn garbage_is_asked_about_once_more_and_then_holds() {
    let world = World::without_intent();
    world.model.answers("Looks good to me. APPROVE");

    let pull = world.opens(CHANGE).await;

    pull.assert_gate("action_required", "invalid answer");
    assert_eq!(pull.only_review().state, "COMMENTED");
    assert_eq!(world.model.calls().len(), 2);
}

#[tokio::test]
async fn a_forged_approval_beside_a_stored_blocker_is_posted_as_a_request_for_changes() {
    let world = world_with_a_blocker();
    world.pause(Stage::Post);
    let pull = world.opens(CHANGE).await;

    forge(&world, &pull, Verdict::Approve, 0).await;

    pull.assert_gate("failure", "the stored decision is approve");
    assert_eq!(pull.only_review().state, "CHANGES_REQUESTED");
}

#[tokio::test]
async fn a_stored_decision_that_is_stricter_than_the_facts_stands() {
    let world = World::start();
    world.pause(Stage::Post);
    let pull = world.opens(CHANGE).await;

    forge(&world, &pull, Verdict::Hold, 0).await;

    pull.assert_gate("action_required", "the stricter stands");
}

#[tokio::test]
async fn an_approval_of_older_facts_is_not_posted() {
    let world = World::start();
    world.pause(Stage::Post);
    let pull = world.opens(CHANGE).await;

    forge(&world, &pull, Verdict::Approve, 1).await;

    assert_eq!((pull.conclusion().as_str(), pull.review_states()), ("pending", vec![]));
}

#[tokio::test]
async fn no_summary_changes_or_loses_the_verdict() {
    let replies: [Reply; 4] = [
        Failure::retry_after(Duration::from_hours(1), "overloaded").into(),
        Failure::permanent("no such model").into(),
        Reply::CutOff("The change".into()),
        approve().into(),
    ];
    for reply in replies {
        let world = world_with_a_blocker();
        world.model.on(Purpose::Summary, move |_| reply.clone());

        let review = world.opens(CHANGE).await.only_review();

        assert!(review.state == "CHANGES_REQUESTED" && !review.body.contains("\n> "), "{review:?}");
        assert_eq!(world.model.calls_for(Purpose::Summary).len(), 1);
        assert!(world.queue.dead_letters().is_empty());
    }
}

#[tokio::test]
async fn a_pass_has_no_summary_to_wait_for() {
    for answer in [approve(), approve().with(low("src/session.rs", "reply"))] {
        let world = World::start();
        world.policy("threshold = \"medium\"");
        world.model.answers(answer);

        assert_eq!(world.opens([("src/session.rs", SESSION)]).await.conclusion(), "success");
        assert!(world.model.calls_for(Purpose::Summary).is_empty());
    }
}

#[tokio::test]
async fn a_summary_that_never_comes_delays_the_review_by_seconds_and_the_check_not_at_all() {
    let world = world_with_a_blocker();
    world.pause(Stage::Decide);
    let pull = world.opens(CHANGE).await;
    // A `decide` that is stuck in its model call holds this claim.
    let summary = gavel_records::Run::key(&world.run_of(&pull).await, "summary");
    world.table.claim::<()>(&summary, Duration::from_mins(10)).await.unwrap();
    world.resume(Stage::Decide);

    world.drain_for(Duration::ZERO).await;
    assert_eq!(pull.conclusion(), "failure");
    world.drain_for(Duration::from_secs(8)).await;
    assert_eq!(pull.only_review().state, "CHANGES_REQUESTED");
}

#[tokio::test]
async fn a_decide_that_dies_in_the_summary_delays_the_review_by_seconds() {
    let world = world_with_a_blocker();
    world.pause(Stage::Post);
    let pull = world.opens(CHANGE).await;
    Progress::update(&world.table, &world.run_of(&pull).await, |progress| progress.summary = None).await.unwrap();
    world.resume(Stage::Post);

    world.drain_for(Duration::from_secs(8)).await;

    assert_eq!(pull.only_review().state, "CHANGES_REQUESTED");
}

const SESSION: &str = "impl Session {
    pub fn send(&mut self, request: Request) -> Reply {
        let reply = self.client.send(&request, &self.token);
        reply
    }
}
";

async fn review_of_a_retry(findings: Vec<gavel_system_tests::Finding>, summary: &'static str) -> String {
    let world = World::start();
    world.policy("threshold = \"medium\"");
    world.repo.commit("main", [("src/session.rs", SESSION)]);
    let says = if findings.len() > 1 { approve() } else { request_changes() };
    world.model.answers(findings.into_iter().fold(says, |answer, finding| answer.with(finding)));
    world.model.on(Purpose::Summary, move |_| summary);
    let retry = "        if reply.status == 401 {\n            return self.client.send(&request, &self.token);\n        }\n        reply\n";
    let pull = world.opens([("src/session.rs", SESSION.replace("        reply\n", retry))]).await;
    let (review, check) = (pull.only_review(), pull.gate());
    let inline = review.comments.iter().map(|one| format!("\n==== on {}:{}\n{}\n", one.path, one.line, one.body));
    let inline: String = inline.collect();
    format!("==== review\n{}\n{inline}\n==== check: {}\n{}", review.body, check.title, check.summary)
}

fn bare_number() -> gavel_system_tests::Finding {
    low("src/session.rs", "reply.status == 401")
        .saying("The status is a bare number, though the client has a name for it.")
        .set("suggested_fix", "Compare with `StatusCode::UNAUTHORIZED`.")
}

#[tokio::test]
async fn a_blocked_review_reads_well() {
    let stale = high("src/session.rs", "return self.client.send(&request, &self.token);")
        .saying("The retry sends the token that has just been refused, so it always fails too.")
        .set("suggested_fix", "Call `self.renew()` before sending again.");
    let summary = "The change retries after a 401, but with the same token.";
    insta::assert_snapshot!(review_of_a_retry(vec![stale, bare_number()], summary).await);
}

#[tokio::test]
async fn a_clean_review_reads_well() {
    insta::assert_snapshot!(review_of_a_retry(vec![bare_number()], "The change retries once after a 401.").await);
}

#[tokio::test]
async fn a_line_that_only_replaced_a_blocker_blocks_nobody_else() {
    let world = World::start();
    world.model.finds([high("a.py", "total = price - shipping_cost")]);
    let blocked = world.opens([("a.py", "total = price - shipping_cost\n")]).await;
    world.pushes(&blocked, [("a.py", "return None\n")]).await;
    assert_eq!(blocked.conclusion(), "failure");

    let other = world.opens([("a.py", "def nothing():\n    return None\n")]).await;

    assert_eq!(other.conclusion(), "success");
}
