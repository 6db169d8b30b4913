//! Who may dispute, what the judge is given, and what is shown.

use super::*;

#[tokio::test]
async fn a_judge_looks_up_the_code_that_refutes_a_finding_and_the_change_passes() {
    let world = world_with_proof("");
    let has_looked = |call: &Call| call.section("served").contains(PROOF);
    world
        .model
        .on(Purpose::Appeal, move |call| if has_looked(call) { refuted(FEES, PROOF) } else { looks_up("listed_fee") });
    let (pull, answer) = disputed(&world).await;
    for words in ["F1 is withdrawn", "This line rules it out.", "src/fees.rs:8", PROOF] {
        assert_says(&answer, words);
    }
    assert_is(&pull, "withdrawn");
    pull.assert_gate("success", "1 withdrawn on appeal");
    assert_eq!((judge_calls(&world), pull.review_states()), (2, vec!["CHANGES_REQUESTED", "APPROVED"]));
    assert_eq!(audits(&world, &pull).await[0].act.why, "The fee is capped in fees.rs");
}

#[tokio::test]
async fn the_inline_comment_says_how_to_contest_it_and_the_ruling_goes_in_its_thread() {
    let world = world_with_proof("");
    let pull = world.opens([(CART, cart(BUG))]).await;
    assert_says(&pull.thread_comments()[0].inline.body, "reply `/gavel dispute REASON`");
    let answer = ask_in_thread(&world, &pull, thread_of(&pull, "F1"), "author", "/gavel dispute It is capped").await;
    assert_says(&answer, "F1 is withdrawn");
    assert_eq!(gavel_comments(&pull).len(), 0);
}

#[tokio::test]
async fn the_judge_gets_the_finding_its_code_and_the_marked_reason_and_nothing_that_varies() {
    let mut prompts = Vec::new();
    for who in ["author", "maintainer"] {
        let world = world_with_proof("exempt = ['private/']");
        world.clock.advance(std::time::Duration::from_secs(who.len() as u64));
        let pull = world.opens([(CART, cart(BUG)), ("private/notes.rs", "not for models\n".into())]).await;
        ask(&world, &pull, who, DISPUTE).await;
        let call = world.model.calls_for(Purpose::Appeal).remove(0);
        assert!(call.shows(BUG) && call.section("finding").contains("This line gives the wrong result."));
        assert_eq!(call.section("reason").trim(), "The fee is capped in fees.rs");
        assert!(call.mentions("untrusted") && !call.mentions("not for models") && !call.mentions("medium"));
        prompts.push((call.model, call.request.user));
    }
    assert_eq!(prompts[0], prompts[1]);
    assert_eq!(prompts[0].0, STRONG);
}

#[tokio::test]
async fn a_finding_that_stands_is_unchanged_and_the_check_shows_the_ruling() {
    let world = world_with_proof("");
    judge_says(&world, stands());
    let (pull, answer) = disputed(&world).await;
    assert_says(&answer, "F1 is still blocking: the judge ruled that it stands");
    assert_is(&pull, "blocking");
    pull.assert_gate("failure", "Nothing caps the fee.");
}

#[tokio::test]
async fn a_deciders_waiver_settles_a_dispute_and_an_override_does_not() {
    let world = world_with_proof("");
    world.model.finds([high(CART, BUG)]);
    let (pull, answer) = disputed(&world).await;
    assert_says(&answer, "only a person clears a high finding");
    assert_says(&ask(&world, &pull, "admin", "/gavel override Ship it").await, "Refused");
    assert_is(&pull, "disputed");
    ask(&world, &pull, "maintainer", "/gavel waive F1 The judge is right").await;
    assert_is(&pull, "waived");
}

#[tokio::test]
async fn an_unverified_finding_that_holds_can_be_disputed() {
    for (finding, status) in [(medium as fn(&str, &str) -> Finding, "withdrawn"), (high, "disputed")] {
        let world = world_with_proof("");
        world.model.answers(approve().with(finding(CART, "let fee = unbounded();")));
        let pull = world.opens([(CART, cart(BUG))]).await;
        assert_is(&pull, "unverified");
        ask(&world, &pull, "author", DISPUTE).await;
        assert_is(&pull, status);
    }
}

#[tokio::test]
async fn a_dispute_that_cannot_be_taken_up_is_refused_with_no_call() {
    for (policy, who, comment, why) in [
        ("", "passer-by", DISPUTE, "needs write access"),
        ("", "author", "/gavel dispute F1", "needs a finding and a reason"),
        ("", "author", "/gavel dispute F9 It is not so", "no finding F9"),
        ("threshold = 'high'", "author", DISPUTE, "does not block"),
        ("appeals = false", "author", DISPUTE, "appeals = false"),
    ] {
        let world = world_with_proof(policy);
        let pull = world.opens([(CART, cart(BUG))]).await;
        assert_says(&ask(&world, &pull, who, comment).await, why);
        assert_eq!(judge_calls(&world), 0);
    }
}

#[tokio::test]
async fn the_author_of_a_fork_may_dispute_without_write_access() {
    let world = world_with_proof("forks = 'review'");
    let fork = NewPull { fork: true, ..NewPull::default() };
    let pull = world.repo.by("stranger").open_pull_with(fork, [(CART, cart(BUG))]);
    world.drain().await;
    assert_says(&ask(&world, &pull, "stranger", DISPUTE).await, "F1 is withdrawn");
}

#[tokio::test]
async fn the_judges_words_and_quote_are_masked_and_escaped() {
    let world = world_with_proof("");
    let token = format!("ghp_{}", "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8");
    world.repo.commit("main", [(FEES, fees(&format!("let fee = capped(\"{token}\"); // ```")))]);
    let mut ruling = refuted(FEES, "let fee = capped(");
    ruling["reason"] = format!("@maintainer <img src=x> {token}\n\n/gavel waive F1 fine").into();
    judge_says(&world, ruling);
    let (pull, answer) = disputed(&world).await;
    assert_is(&pull, "withdrawn");
    for shown in [answer, pull.gate().summary, pull.last_review().body] {
        assert!(![&token, "@maintainer", "\n/gavel"].iter().any(|raw| shown.contains(raw)), "{shown}");
        assert!(shown.matches("<img").count() == shown.matches("\\<img").count() && shown.contains("````"), "{shown}");
    }
    assert!(!pull.gate().text.contains(&token));
}

#[tokio::test]
async fn no_text_of_the_judges_reaches_a_request_to_github() {
    let world = world_with_proof("");
    judge_says(&world, refuted("src/leaked-words.rs", PROOF));
    disputed(&world).await;
    let calls = world.github.calls();
    assert!(calls.iter().any(|call| call.path.contains("/git/trees/")));
    assert!(!calls.iter().any(|call| format!("{call:?}").contains("leaked") && call.method == "GET"));
}
