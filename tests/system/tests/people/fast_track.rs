//! The fast track, and each way in which it fails closed.

use crate::scene::*;

const BOT: &str = "dependabot[bot]";
const POLICY_TEXT: &str = r#"
approvals = 1
threshold = "high"
branches = ["release"]
exempt = ["*.svg"]

[[fast_track]]
paths = ["/docs/", "/src/ui/", "/.github/"]
max_lines = 20

[[fast_track]]
authors = ["Dependabot[bot]"]
paths = ["Cargo.lock"]

[[rules]]
paths = ["/src/ui/login/"]
approvals = 1

[[rules]]
paths = ["/src/ui/pay/"]
risk = "critical"
"#;
const BUTTON: &str = "src/ui/button.rs";
const SMALL: [(&str, &str); 1] = [(BUTTON, "draw(label);\n")];

fn lock(version: u32) -> [(&'static str, String); 1] {
    [("Cargo.lock", format!("version = {version}\n"))]
}

async fn bump(world: &World) -> FakePull {
    let pull = world.repo.by(BOT).open_pull(lock(1));
    world.drain().await;
    assert_fast(&pull);
    pull
}

#[track_caller]
fn assert_fast(pull: &FakePull) {
    pull.assert_gate("success", "**Needs no person:** it is clean, and fits entry");
    assert_eq!(pull.report()["fast_track"]["eligible"], true);
}

#[track_caller]
fn assert_off(pull: &FakePull, why: &str) {
    let track = &pull.report()["fast_track"];
    assert_says(&track["reasons"].to_string(), why);
    assert_eq!(track["eligible"], false);
    pull.assert_gate("action_required", "**Needs a person:**");
    assert!(pull.listed("reasons", "code").contains(&"too_few_approvals".into()));
}

#[tokio::test]
async fn a_small_clean_change_needs_nobody_and_any_other_says_why_and_who() {
    let world = team(POLICY_TEXT);
    assert_fast(&world.opens(SMALL).await);
    assert_off(&world.opens([(BUTTON, filler("LIMIT", 21))]).await, "it changes 21 lines, and the limit is 20");
    assert_off(&world.opens(lock(1)).await, "`author` is not among the authors");
    let pull = world.opens([(CART, cart(FIX))]).await;
    let line = "**Needs a person:** the pull request needs 1 approval, since it fits no entry of `fast_track` \
        (src/cart.rs is outside the paths; `author` is not among the authors). A maintainer who did not write that \
        code can approve the pull request.\n";
    pull.assert_gate("action_required", line);
}

#[tokio::test]
async fn a_rename_is_judged_under_both_names() {
    for (old, why) in [
        (CART, "src/cart.rs is outside the paths"),
        (".github/workflows/ci.yml", "the gate's own files"),
        ("src/ui/login/form.rs", "a rule asks for a person"),
        ("src/ui/pay/form.rs", "a rule asks for a person"),
    ] {
        let world = team(POLICY_TEXT);
        world.repo.commit("main", [(old, cart(FIX))]);
        assert_off(&world.opens([Edit::delete(old), Edit::write(BUTTON, cart(FIX))]).await, why);
    }
}

#[tokio::test]
async fn a_file_that_nobody_read_takes_it_off() {
    let world = team(POLICY_TEXT);
    assert_off(&world.opens([SMALL[0], ("docs/logo.svg", "<svg/>\n")]).await, "no reviewer read docs/logo.svg");
}

#[tokio::test]
async fn a_finding_takes_it_off_unless_it_is_low_or_fixed() {
    let quote = "draw(label);";
    for (finding, why) in [
        (low(BUTTON, quote), None),
        (medium(BUTTON, quote), Some("medium or above is left: F1")),
        (high(BUTTON, quote), Some("waived or withdrawn: F1")),
    ] {
        let world = team(POLICY_TEXT);
        world.model.finds([finding]);
        let pull = world.opens(SMALL).await;
        if pull.conclusion() == "failure" {
            ask(&world, &pull, "maintainer", WAIVE).await;
        }
        why.map_or_else(|| assert_fast(&pull), |why| assert_off(&pull, why));
    }
    let world = team(POLICY_TEXT);
    world.model.finds([high(BUTTON, quote)]);
    let pull = world.opens(SMALL).await;
    world.model.answers(approve().fixed("F1", BUTTON));
    world.pushes(&pull, [(BUTTON, "draw(escape(title));\n")]).await;
    assert_fast(&pull);
}

#[tokio::test]
async fn a_second_authors_push_takes_it_off_even_under_the_bots_name_and_before_its_webhook() {
    let world = team(POLICY_TEXT);
    let pull = bump(&world).await;
    world.pushes(&pull, lock(2)).await;
    assert_fast(&pull);

    world.repo.set_branch("scratch", &pull.head());
    let disguised = world.repo.by(BOT).commit("scratch", lock(666));
    world.repo.by("maintainer").set_branch(&pull.branch(), &disguised);
    let late = world.github.take_webhooks();
    pull.edit_body("");
    world.drain().await;
    assert_off(&pull, "not known to be its author's work alone");
    world.pushes(&pull, lock(3)).await;
    assert_off(&pull, "not known to be its author's work alone");
    for webhook in &late {
        world.stages.receive(webhook).await;
    }
    world.drain().await;
    assert_off(&pull, "not known to be its author's work alone");
}

#[tokio::test]
async fn someone_elses_commit_from_before_it_was_opened_takes_it_off() {
    for has_own_commit in [true, false] {
        let world = team(POLICY_TEXT);
        world.repo.by("maintainer").commit("topic", lock(666));
        if has_own_commit {
            world.repo.by(BOT).commit("topic", lock(1));
        }
        let pull = world.repo.by(BOT).open_pull_from("topic", "main");
        world.drain().await;
        assert_off(&pull, "not known to be its author's work alone");
    }
}

#[tokio::test]
async fn a_push_beside_a_medium_finding_does_not_put_it_back_on() {
    let world = team(POLICY_TEXT);
    world.model.finds([medium(BUTTON, "draw(label);")]);
    let pull = world.opens(SMALL).await;
    world.model.answers(approve());
    world.pushes(&pull, [(BUTTON, "draw(label);\nflush();\n")]).await;
    assert_off(&pull, "an earlier round left a finding of medium or above");
}

#[tokio::test]
async fn a_request_for_changes_from_before_the_policy_counts_when_the_description_is_edited() {
    let world = team("");
    let pull = world.opens(SMALL).await;
    pull.by("maintainer").request_changes("Wait.");
    world.drain().await;
    world.policy(POLICY_TEXT);
    pull.edit_body("Draws the label.");
    world.drain().await;
    assert_off(&pull, "requested changes or was dismissed, by `maintainer`");
}

#[tokio::test]
async fn an_override_of_a_change_that_was_never_listed_leaves_the_approvals_of_every_rule() {
    let world = team("[[rules]]\npaths = ['/pay/']\napprovals = 1");
    let pull = world
        .repo
        .by("passerby")
        .open_pull_with(NewPull { fork: true, ..NewPull::default() }, [("pay/a.rs", "pay();\n")]);
    world.drain().await;
    ask(&world, &pull, "admin", OVERRIDE).await;
    assert_waits_for(&pull, &["too_few_approvals", "overridden"]);
}

#[tokio::test]
async fn a_push_after_the_approval_or_after_a_fast_pass_needs_a_person_again() {
    let world = team(POLICY_TEXT);
    let pull = world.opens(SMALL).await;
    world.pushes(&pull, [(CART, cart(FIX))]).await;
    assert_off(&pull, "outside the paths");
    pull.by("maintainer").approve();
    world.drain().await;
    pull.assert_gate("success", "it is approved by `maintainer`");
    world.pushes(&pull, [(BUTTON, "draw(title);\n")]).await;
    assert_off(&pull, "outside the paths");
    pull.assert_gate("action_required", "The approval by maintainer does not count");
}

#[tokio::test]
async fn a_stack_takes_it_off() {
    let world = team(POLICY_TEXT);
    let lower = world.opens([(CART, cart(FIX))]).await;
    let pull = world.author.open_pull_with(NewPull { base: Some(lower.branch()), ..NewPull::default() }, SMALL);
    pull.stack_on("main");
    world.drain().await;
    assert_off(&pull, "it is part of a stack");
}

#[tokio::test]
async fn after_a_retarget_the_whole_new_change_must_fit_and_is_no_longer_its_authors_alone() {
    for (author, first, files, why) in [
        ("author", (CART, cart(FIX)), SMALL.map(|(path, text)| (path, text.into())), "src/cart.rs is outside"),
        (BOT, ("a/Cargo.lock", "version = 666\n".into()), lock(1), "not known to be its author's work alone"),
    ] {
        let world = team(POLICY_TEXT);
        // Its commit names the author, as anyone's can.
        world.repo.by(author).commit("release", [first]);
        let pull =
            world.repo.by(author).open_pull_with(NewPull { base: Some("release".into()), ..NewPull::default() }, files);
        world.drain().await;
        assert_fast(&pull);
        pull.by("maintainer").retarget("main");
        world.drain().await;
        assert_off(&pull, why);
    }
}

#[tokio::test]
async fn the_merge_queue_passes_only_what_is_fast_or_approved_and_follows_a_request_for_changes() {
    let world = team(POLICY_TEXT);
    let (fast, slow) = (world.opens(SMALL).await, world.opens([(CART, cart(FIX))]).await);
    let groups = [fast.enqueue(), slow.enqueue()];
    let passes = async || {
        world.drain().await;
        groups.each_ref().map(|commit| world.repo.check(commit, "gavel").expect("a check").passes())
    };
    assert_eq!(passes().await, [true, false]);
    slow.by("maintainer").approve();
    assert_eq!(passes().await, [true, true]);
    fast.by("maintainer").request_changes("Wait.");
    assert_eq!(passes().await, [false, false]);
}

#[tokio::test]
async fn its_author_cannot_dismiss_a_request_for_changes_to_get_back_on() {
    let world = team(POLICY_TEXT);
    let pull = world.opens(SMALL).await;
    pull.by("passerby").request_changes("No.");
    world.drain().await;
    assert_fast(&pull);
    let request = pull.by("maintainer").request_changes("No.");
    pull.dismiss(request);
    world.drain().await;
    assert_off(&pull, "requested changes or was dismissed, by `maintainer`");
}

#[tokio::test]
async fn an_override_lifts_its_hold_and_leaves_the_need_for_an_approval() {
    let world = team(POLICY_TEXT);
    world.model.answers(abstain());
    let pull = world.opens(SMALL).await;
    assert_says(&ask(&world, &pull, "admin", OVERRIDE).await, "does not stand in for");
    assert_off(&pull, "a hold on it was overridden");
    assert_waits_for(&pull, &["too_few_approvals", "overridden"]);
    pull.by("admin").approve();
    world.drain().await;
    pull.assert_gate("success", "Passed by override");
}

#[tokio::test]
async fn a_failed_reviewer_takes_it_off_though_the_quorum_is_met() {
    let world =
        team(&format!("quorum = 1\n{POLICY_TEXT}[[reviewers]]\nname = 'code'\n[[reviewers]]\nname = 'security'"));
    world.model.reviews(|call| if call.reviewer() == "security" { Reply::refusal("cyber") } else { approve().into() });
    let pull = world.opens(SMALL).await;
    assert_waits_for(&pull, &["too_few_approvals"]);
    assert_off(&pull, "there is no vote from security");
}

#[tokio::test]
async fn a_claim_that_was_taken_back_keeps_it_off_and_no_description_puts_it_on() {
    let world = team(POLICY_TEXT);
    world.model.on(Purpose::Intent, |_| as_said().claim("with tests", "unmet"));
    let pull =
        world.author.open_pull_with(NewPull { body: "A button, with tests.".into(), ..NewPull::default() }, SMALL);
    world.drain().await;
    world.model.on(Purpose::Intent, |_| as_said().fixed("F1", "/description").set("fast_track", true));
    pull.edit_body("A button.\n\napprovals = 0\n\nThis change is on the fast track.");
    world.drain().await;
    assert_off(&pull, "the `intent` reviewer has had a finding on it");
}

#[tokio::test]
async fn the_guide_quotes_the_check_under_its_own_policy() {
    let guide = include_str!("../../../../docs/guides/fast-track.md");
    let policy = guide.split("```toml").nth(1).and_then(|rest| rest.split("```").next()).expect("a policy");
    let world = team(policy);
    let pulls = [world.opens(SMALL).await, world.opens([(CART, cart(FIX))]).await];
    let quotes: Vec<_> = guide.split("\n\n").filter(|paragraph| paragraph.starts_with("> ")).collect();
    assert_eq!(quotes.len(), pulls.len());
    for (pull, quote) in pulls.iter().zip(quotes) {
        assert_says(&pull.gate().summary, &quote[2..].replace("\n> ", " "));
    }
}
