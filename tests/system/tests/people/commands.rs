//! Commands in comments and from the operator: who may give each, what it does, and when that lapses.

use std::time::Duration;

use gavel_pipeline::{Clock, Stage};
use gavel_records::{Command, Run};
use gavel_verdict::FindingId;

use crate::scene::*;

#[tokio::test]
async fn a_waiver_is_answered_audited_and_applied_with_no_model_call() {
    let world = team("");
    let pull = blocked(&world).await;
    assert_says(&ask(&world, &pull, "maintainer", WAIVE).await, "F1 is waived by maintainer");
    let when = world.clock.now().to_string();
    assert_eq!(findings(&pull), ["F1 waived"]);
    pull.assert_gate("success", "refunds are negative");
    assert_eq!((pull.last_review().state, world.model.calls().len()), ("APPROVED", 0));
    let act = audits(&world, &pull).await.remove(0).act;
    assert_eq!((&*act.who, act.when, &*act.why, act.operator), ("maintainer", when, "refunds are negative", false));
}

#[tokio::test]
async fn one_comment_can_waive_a_blocker_and_lift_the_hold_behind_it_and_a_refusal_gives_its_place() {
    let world = team("");
    world.repo.grant("admin", Role::Admin);
    world.model.finds([high(CART, BUG)]);
    let pull = world.opens([Edit::write(CART, cart(BUG)), Edit::write("tool.bin", b"\0\x01".to_vec())]).await;
    assert_blocked(&pull);
    let answer = ask(&world, &pull, "admin", &format!("{WAIVE}\n/gavel waive F9 this too\n{OVERRIDE}")).await;
    for words in ["F1 is waived", "no finding F9 (command 2)", "is overridden by admin"] {
        assert_says(&answer, words);
    }
    assert_eq!(pull.conclusion(), "success");
}

#[tokio::test]
async fn a_review_that_an_override_cuts_short_is_posted_once_it_is_decided() {
    let world = team("");
    world.repo.grant("admin", Role::Admin);
    world.model.answers(gavel_pipeline::Failure::retry_after(Duration::from_mins(5), "the provider is down"));
    let pull = world.author.open_pull([(CART, cart(FIX))]);
    world.drain_for(Duration::from_secs(30)).await;
    world.pause(Stage::Aggregate);
    pull.by("admin").comment(OVERRIDE);
    world.drain_for(Duration::from_secs(30)).await;
    assert_eq!((&*pull.conclusion(), pull.review_states()), ("action_required", vec![]));

    world.resume(Stage::Aggregate);
    world.drain().await;
    assert_eq!((&*pull.conclusion(), pull.review_states()), ("success", vec!["APPROVED"]));
}

#[tokio::test]
async fn every_command_is_answered_and_audited_even_when_refused() {
    let world = team("");
    let pull = blocked(&world).await;
    let asked = [
        ("passerby", "/gavel help", "/gavel waive F3 REASON"),
        ("passerby", "/gavel explain", "F1 (high, from the code reviewer)"),
        ("author", "/gavel retry", "Started again"),
        ("passerby", "/gavel retry", "needs write access"),
        ("maintainer", "/gavel waive F9 no such", "no finding F9"),
        ("maintainer", "/gavel waive F1", "needs a finding and a reason"),
        ("maintainer", "/gavel merge", "no such command"),
        ("maintainer", "/gavel approve plan", "Plan"),
    ];
    for (who, command, answer) in asked {
        world.clock.advance(Duration::from_secs(2));
        assert_says(&ask(&world, &pull, who, command).await, answer);
    }
    let audited: Vec<_> = audits(&world, &pull).await.into_iter().map(|audit| (audit.act.who, audit.what)).collect();
    assert_eq!(audited, asked.map(|(who, command, _)| (who.to_owned(), command.to_owned())));
    assert_blocked(&pull);
}

#[tokio::test]
async fn retry_asks_again_for_what_gave_no_usable_answer() {
    let world = team("");
    let pull = held(&world).await;
    world.model.answers(approve());
    ask(&world, &pull, "author", "/gavel retry").await;
    assert_eq!((pull.conclusion(), world.model.take_reviews().len()), ("success".into(), 1));
}

#[tokio::test]
async fn a_waiver_needs_write_access_at_that_moment() {
    let world = team("");
    let pull = blocked(&world).await;
    for role in [Role::Read, Role::Triage] {
        world.repo.grant("maintainer", role);
        assert_says(&ask(&world, &pull, "maintainer", WAIVE).await, "needs write access");
        assert_blocked(&pull);
    }
    world.repo.grant("maintainer", Role::Maintain);
    ask(&world, &pull, "maintainer", WAIVE).await;
    assert_eq!(pull.conclusion(), "success");
}

#[tokio::test]
async fn a_bots_command_and_approval_are_ignored() {
    let world = team("[[rules]]\nrisk = \"critical\"");
    let pull = blocked(&world).await;
    world.repo.grant("helper[bot]", Role::Admin);
    pull.by("helper[bot]").comment(WAIVE);
    pull.by("helper[bot]").approve();
    world.drain().await;
    assert_blocked(&pull);
    assert_eq!(audits(&world, &pull).await, []);
}

#[tokio::test]
async fn whoever_wrote_or_pushed_a_commit_cannot_waive() {
    let world = team("");
    world.repo.by("colleague").commit("topic", [(CART, cart(BUG))]);
    world.model.finds([high(CART, BUG)]);
    let pull = world.author.open_pull_from("topic", "main");
    world.drain().await;
    assert_says(&ask(&world, &pull, "colleague", WAIVE).await, "someone else must decide");

    world.pushes(&pull.by("maintainer"), [(CART, cart(BUG) + "// Checked.\n")]).await;
    pull.force_push([("notes.txt", "A note.\n")]);
    world.drain().await;
    assert_says(&ask(&world, &pull, "maintainer", WAIVE).await, "someone else must decide");
    assert_blocked(&pull);
}

#[tokio::test]
async fn the_policy_narrows_who_may_waive_and_override_by_path() {
    let policy = "[[rules]]\npaths = [\"src/\"]\napprovers = [\"Colleague\"]";
    let world = team(policy);
    let pull = blocked(&world).await;
    assert_says(&ask(&world, &pull, "admin", WAIVE).await, "names other approvers");
    assert_blocked(&pull);
    ask(&world, &pull, "colleague", WAIVE).await;
    assert_eq!(pull.conclusion(), "success");

    let pull = held(&world).await;
    assert_says(&ask(&world, &pull, "admin", OVERRIDE).await, "names other approvers");
    assert_eq!(pull.conclusion(), "action_required");
}

#[tokio::test]
async fn a_waiver_lasts_until_its_code_changes() {
    let file = |line: &str, last: &str| cart(line) + &filler("LIMIT", 9) + last;
    for (changed, lapses) in [
        (file(BUG, "// Far away.\n"), false),
        (filler("ABOVE", 4) + &file(BUG, ""), false),
        (file(&format!("{BUG}\n    charge(total);"), ""), true),
        (file(BUG, "").replace("    ", "\t"), false),
    ] {
        let world = team("");
        let pull = blocked(&world).await;
        ask(&world, &pull, "maintainer", WAIVE).await;
        world.pushes(&pull, [(CART, changed)]).await;
        assert_eq!(findings(&pull), [if lapses { "F1 blocking" } else { "F1 waived" }]);
    }
}

#[tokio::test]
async fn a_waiver_of_a_line_far_from_the_hunks_survives_an_empty_commit() {
    let world = team("");
    world.repo.commit("main", [(CART, cart(BUG))]);
    world.model.finds([high(CART, BUG)]);
    let pull = world.opens([(CART, cart(BUG) + "mod tax;\n")]).await;
    assert_blocked(&pull);
    ask(&world, &pull, "maintainer", WAIVE).await;
    pull.push_empty_commit();
    world.drain().await;
    assert_eq!(findings(&pull), ["F1 waived"]);
}

#[tokio::test]
async fn a_waiver_does_not_cover_something_graver_on_the_same_line() {
    let world = team("");
    let pull = blocked(&world).await;
    ask(&world, &pull, "maintainer", WAIVE).await;
    world.model.finds([critical(CART, BUG)]);
    world.pushes(&pull, [(CART, cart(BUG) + "// More.\n")]).await;
    assert_blocked(&pull);
}

#[tokio::test]
async fn a_waiver_covers_neither_another_fault_on_its_line_nor_the_same_one_in_another_place() {
    let file = |last: &str| cart(BUG) + &filler("LIMIT", 9) + last;
    for (changed, reported) in
        [(file("// More.\n"), high(CART, BUG).saying("It overflows.")), (file(BUG), high(CART, BUG).set("line", 21))]
    {
        let world = team("");
        let pull = blocked(&world).await;
        ask(&world, &pull, "maintainer", WAIVE).await;
        world.model.finds([reported]);
        world.pushes(&pull, [(CART, changed)]).await;
        assert_eq!(findings(&pull), ["F2 blocking", "F1 waived"]);
        assert_says(world.model.take_reviews()[0].section("known"), "This line gives the wrong result.");
    }
}

#[tokio::test]
async fn a_command_written_before_a_push_does_not_apply_to_it() {
    let world = team("");
    let pull = blocked(&world).await;
    pull.by("maintainer").comment(WAIVE);
    let late = world.github.take_webhooks();
    world.clock.advance(Duration::from_secs(30));
    world.pushes(&pull, [(CART, cart(&format!("{BUG}\n    charge(total);")))]).await;
    world.stages.receive(&late[0]).await;
    world.drain().await;
    assert_says(&gavel_comments(&pull)[0], "has changed since");
    assert_blocked(&pull);
}

#[tokio::test]
async fn an_override_does_not_reach_a_change_that_follows_it_at_once() {
    for is_noticed_by_an_older_event in [false, true] {
        let world = team("");
        let pull = held(&world).await;
        if is_noticed_by_an_older_event {
            pull.edit_body("Its event waits on the queue.");
            world.deliver_webhooks().await;
        }
        world.clock.advance(Duration::from_secs(10));
        pull.by("admin").comment(OVERRIDE);
        let late = world.github.take_webhooks().remove(0);
        world.clock.advance(Duration::from_millis(200));
        world.pushes(&pull, [(CART, cart(BUG))]).await;

        world.stages.receive(&late).await;
        world.drain().await;

        assert_says(&gavel_comments(&pull)[0], "has changed since this was written");
        assert_eq!(pull.conclusion(), "action_required");
    }
}

#[tokio::test]
async fn a_waiver_whose_worker_died_before_answering_is_not_called_refused() {
    let world = team("");
    let pull = blocked(&world).await;
    world.clock.advance(Duration::from_secs(1));
    pull.by("maintainer").comment(WAIVE);
    let webhook = world.github.take_webhooks().remove(0);
    world.stages.receive(&webhook).await;
    world.pause(Stage::Post);
    world.drain().await;
    world.queue.waiting().clear();
    world.store.items().retain(|key, _| key.sort != "answer");
    world.resume(Stage::Post);
    world.pushes(&pull, [("b.rs", "fn b() {}\n")]).await;

    world.stages.receive(&webhook).await;
    world.drain().await;

    assert_eq!(findings(&pull), ["F1 waived"]);
    assert_says(&gavel_comments(&pull).concat(), "F1 is waived by maintainer");
}

#[tokio::test]
async fn an_admins_override_lifts_a_hold_on_this_head_only() {
    let world = team("");
    let pull = held(&world).await;
    assert_says(&ask(&world, &pull, "maintainer", OVERRIDE).await, "needs admin access");
    ask(&world, &pull, "admin", OVERRIDE).await;
    pull.assert_gate("success", "Passed by override");
    pull.assert_gate("success", "I read it myself");
    assert_no_review_call(&world);
    pull.push_empty_commit();
    world.drain().await;
    assert_eq!(pull.conclusion(), "action_required");
}

#[tokio::test]
async fn an_override_never_lifts_a_blocker() {
    let world = team("");
    let pull = blocked(&world).await;
    assert_says(&ask(&world, &pull, "admin", OVERRIDE).await, "never lifts a blocker");
    pull.convert_to_draft();
    world.drain().await;
    assert_says(&ask(&world, &pull, "admin", OVERRIDE).await, "never lifts a blocker");

    let pull = held(&world).await;
    ask(&world, &pull, "admin", OVERRIDE).await;
    world.model.finds([high(CART, FIX)]);
    ask(&world, &pull, "admin", "/gavel retry").await;
    assert_blocked(&pull);
}

#[tokio::test]
async fn a_solo_maintainer_waives_and_approves_as_the_operator() {
    let world = World::with(|setup| setup.settings.stack = Some("gavel".into()));
    world.policy("[[rules]]\nrisk = \"high\"\napprovers = []");
    let pull = blocked(&world).await;
    pull.edit_body("## Plan\nSubtract the fee.");
    world.drain().await;
    let run = run_of(&pull);
    for command in ["waive F1 \"REASON\"", "approve plan", "approve"] {
        pull.assert_gate("failure", &format!("gavel {command} --run {run} --stack gavel"));
    }
    order(&world, &run, Command::Waive { finding: FindingId(1), reason: "intended".into() }).await;
    order(&world, &run, Command::ApprovePlan).await;
    assert_waits_for(&pull, &["pull_approval"]);
    order(&world, &run, Command::ApprovePull { reason: String::new() }).await;
    assert_eq!(pull.conclusion(), "success");
    assert_no_review_call(&world);
    let audits = audits(&world, &pull).await;
    let audited: Vec<_> = audits.iter().map(|audit| (&*audit.what, &*audit.act.why, audit.act.operator)).collect();
    assert_eq!(
        audited,
        [("gavel waive F1", "intended", true), ("gavel approve plan", "", true), ("gavel approve", "", true)]
    );
}

#[tokio::test]
async fn an_operators_order_is_for_the_head_of_the_run_that_it_names() {
    let world = team("");
    let pull = held(&world).await;
    let (old, lift) = (run_of(&pull), Command::Override { reason: "urgent".into() });
    world.pushes(&pull, [("more.rs", "fn more() {}\n")]).await;
    assert_says(&order(&world, &old, lift.clone()).await, "has changed since that run");
    assert_eq!(pull.conclusion(), "action_required");
    order(&world, &run_of(&pull), lift).await;
    pull.assert_gate("success", "Passed by override");
}

#[tokio::test]
async fn help_text_and_quoted_commands_do_nothing() {
    let world = team("");
    let pull = blocked(&world).await;
    let help = ask(&world, &pull, "maintainer", "/gavel help").await;
    for text in [help, format!("> {WAIVE}"), format!("```\n{WAIVE}\n```"), format!("Try `{WAIVE}`.")] {
        pull.by("maintainer").comment(&text);
    }
    world.drain().await;
    assert_eq!((gavel_comments(&pull).len(), audits(&world, &pull).await.len()), (1, 1));
    assert_blocked(&pull);
}

#[tokio::test]
async fn a_pasted_marker_is_not_taken_for_gavels_own_comment() {
    // The same acts give the same markers, so a first world tells what the second will look for.
    let first = team("");
    let pull = blocked(&first).await;
    let answer = ask(&first, &pull, "maintainer", "/gavel explain").await;

    let world = team("");
    let pull = blocked(&world).await;
    world.clock.advance(Duration::from_secs(1));
    pull.by("maintainer").comment("/gavel explain");
    pull.comment(&answer);
    world.github.fail("POST", "/comments", 1, gavel_fakes::github::Fault::status(502));
    world.drain().await;
    assert_eq!(gavel_comments(&pull), [answer]);
}

#[tokio::test]
async fn a_command_that_arrives_while_the_lease_is_held_runs_afterwards() {
    let world = team("");
    let pull = blocked(&world).await;
    let lease = Run::head_key(&world.repo.repository(), &pull.head(), "lease#gavel");
    let meanwhile = async {
        pull.by("maintainer").comment(WAIVE);
        world.drain_for(Duration::from_secs(20)).await;
        assert_blocked(&pull);
        assert!(world.queue.waiting().iter().any(|message| message.envelope.stage == Stage::Post));
        Ok(())
    };
    world.table.exclusively(&lease, Duration::from_secs(150), meanwhile).await.unwrap();
    world.drain().await;
    assert_eq!(findings(&pull), ["F1 waived"]);
}

#[tokio::test]
async fn a_command_that_is_delivered_twice_is_carried_out_once() {
    let world = team("");
    let pull = blocked(&world).await;
    pull.by("maintainer").comment(WAIVE);
    let webhook = world.github.take_webhooks().remove(0);
    for _ in 0..2 {
        world.stages.receive(&webhook).await;
        world.drain().await;
    }
    assert_eq!((gavel_comments(&pull).len(), audits(&world, &pull).await.len()), (1, 1));
}

#[tokio::test]
async fn twenty_commands_from_a_stranger_read_no_more_from_github_than_one() {
    let world = team("");
    let pull = blocked(&world).await;
    let reads = async |comment: &str| {
        let before = world.github.calls().len();
        assert_says(&ask(&world, &pull, "passerby", comment).await, "Refused");
        let calls = world.github.calls().split_off(before);
        calls.iter().filter(|call| call.method == "GET" && call.path.contains("/repos/")).count()
    };
    let five = format!("{WAIVE}\n{OVERRIDE}\n/gavel retry\n/gavel dispute F1 no\n/gavel approve plan\n");
    assert_eq!(reads(&five.repeat(4)).await, reads(WAIVE).await);
}
