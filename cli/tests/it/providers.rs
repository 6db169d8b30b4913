//! What a person at the terminal sees when a model server misbehaves.

use std::time::Duration;

use gavel_fakes::model::Reply;
use serde_json::json;

use crate::world::{BUG, DIFF, Runs, World, approval, finding};

const REVIEW: &str = "review --diff -";

#[test]
fn a_refusal_shows_its_category_whether_or_not_a_fallback_answers() {
    let world = World::new();
    world.model.script(|call| if call.model == "wary" { Reply::refusal("cyber") } else { Reply::default() });
    let review = |models| world.gavel(REVIEW).env("ANTHROPIC_API_KEY", "key").env("GAVEL_MODEL", models).fed(DIFF);

    review("anthropic/wary").exits(3).prints("refused to answer (cyber)").prints("as a fallback");
    review("anthropic/wary,openai/spare").exits(0).prints("openai/spare").tells("refused to answer (cyber)");
}

#[test]
fn a_rejection_shows_the_providers_words_in_the_terminal_and_in_explain_but_not_in_the_report() {
    let world = World::new();
    world.model.script(|_| Reply::error(400, format!("Roles must alternate near sk-{}", "a1".repeat(12))));
    let words = "It said: Roles must alternate near [masked]";

    let ran = world.gavel("review --diff - --json").fed(DIFF).exits(3).prints("answered 400").tells(words);

    assert!(!ran.stdout.contains("Roles"));
    world.run("explain").prints(words);
}

#[test]
fn a_silent_server_is_tried_three_times_and_each_try_is_on_the_bill() {
    let world = World::new();
    world.model.script(|_| Reply::default().stalls_after(2));

    let ran = world.gavel("review --diff - --timeout 1").fed(DIFF).exits(3);

    ran.prints("sent nothing for 1 second").prints("--timeout (tried 3 times)").prints("3 model calls");
    assert_eq!(world.model.calls().len(), 3);
}

#[test]
fn a_long_call_shows_that_it_is_alive() {
    let world = World::new();
    world.model.script(|call| Reply::default().pace(Duration::from_secs(if call.structured { 2 } else { 0 })));
    world.gavel("review --diff - --timeout 8").fed(DIFF).exits(0).tells("Still waiting after").tells("tokens received");
}

#[test]
fn a_draft_in_a_think_block_is_no_finding() {
    let world = World::new();
    let draft = format!("<think>{}</think>\n", finding("high", "sum.py", BUG));
    world.model.script(move |_| Reply::text(format!("{draft}{}", approval([]))));

    let report = world.gavel("review --diff - --json").fed(DIFF).exits(0).json();

    assert_eq!(report["findings"], json!([]));
    assert_eq!(world.review_calls().len(), 1);
}

#[test]
fn an_answer_that_is_only_in_the_reasoning_holds_with_that_cause() {
    let world = World::new();
    world.model.script(|_| Reply::text("").reasoning(approval([]).to_string()));
    world.gavel(REVIEW).fed(DIFF).exits(3).prints("wrote only reasoning");
    let has_format: Vec<_> = world.model.calls().iter().map(|call| call.body["response_format"].is_object()).collect();
    assert_eq!(has_format, [true, false]);
}

#[test]
fn without_a_schema_an_answer_is_validated_as_strictly_and_only_the_first_shard_is_rejected() {
    for (answer, code) in [(approval([]).to_string(), 0), (format!("I would say {}", approval([])), 3)] {
        let world = World::new();
        world.model.script(move |call| match call.body["response_format"]["type"] == "json_schema" {
            true => Reply::error(400, "This response_format type is unavailable now"),
            false => Reply::text(&answer),
        });
        let diff: String =
            (0..3).map(|n| DIFF.replace("sum.py", &format!("{n}.py")).replace("the sum", &"x".repeat(600))).collect();

        world.gavel("review --diff - --jobs 1").env("GAVEL_SHARD_BYTES", "1000").fed(&diff).exits(code);

        assert_eq!(world.model.exchanges().iter().filter(|sent| sent.status == 400).count(), 1);
    }
}

#[test]
fn a_server_that_cuts_the_prompt_passes_nothing_and_the_report_says_what_to_raise() {
    let world = World::new();
    world
        .model
        .script(|call| Reply::default().prompt_tokens(((call.system.len() + call.user.len()) as u64 / 4).min(9000)));
    let diff = DIFF.replace("the sum", &"abcdefghijk ".repeat(3000));
    world.gavel(REVIEW).fed(&diff).exits(3).prints("the server cut it").prints("OLLAMA_CONTEXT_LENGTH");
}

#[test]
fn the_operators_effort_reaches_the_model_and_a_wrong_one_is_named() {
    let world = World::new();
    world.gavel(REVIEW).env("GAVEL_EFFORT", "hard").fed(DIFF).exits(2).tells("GAVEL_EFFORT: unknown value `hard`");
    world.gavel(REVIEW).env("GAVEL_EFFORT", "max").env("GAVEL_MAX_EFFORT", "low").fed(DIFF).exits(0);
    let efforts: Vec<_> = world.model.calls().iter().map(|call| call.body["reasoning_effort"].clone()).collect();
    assert_eq!(efforts, ["low"]);
}

#[test]
fn a_model_that_stops_for_an_odd_reason_gives_way_to_the_fallback() {
    let world = World::new();
    let odd = Reply::text("").stop("schema_enforcement_failed");
    world.model.script(move |call| if call.model == "odd" { odd.clone() } else { Reply::default() });
    let mut review = world.gavel(REVIEW);
    review.envs([("ANTHROPIC_API_KEY", "key"), ("GAVEL_MODEL", "anthropic/odd,openai/spare")]);
    review.fed(DIFF).exits(0).prints("openai/spare");
}

#[test]
fn reasoning_that_quotes_its_closing_tag_is_no_finding() {
    for start in ["<think>The change has </think> in it.", "The template opened this, and </think> is in the change."] {
        let world = World::new();
        let draft = format!("{start} Maybe {}? No.</think>", finding("high", "sum.py", BUG));
        world.model.script(move |_| Reply::text(format!("{draft}{}", approval([]))));

        let ran = world.gavel("review --diff - --json").fed(&DIFF.replace("the sum", "</think>")).exits(0);

        assert!(!ran.stdout.contains("Maybe"), "{}", ran.stdout);
        assert_eq!(ran.json()["findings"], json!([]));
    }
}

#[test]
fn calls_that_the_budget_has_no_room_to_reserve_at_once_take_turns() {
    let world = World::with_repository(&[]);
    for file in 0..6 {
        world.write(&format!("f{file}.py"), String::from_iter((0..40).map(|line| format!("call_{file}_{line}()\n"))));
    }
    world.model.script(|_| Reply::default().delay(std::time::Duration::from_millis(100)));
    let mut review = world.gavel("review");
    let started = std::time::Instant::now();

    // A call to a model with no price reserves nearly $2.
    review.envs([("GAVEL_RUN_BUDGET", "3"), ("GAVEL_SHARD_BYTES", "1000")]).ran().exits(0);

    let calls = world.review_calls();
    assert!(calls.len() >= 6 && calls.iter().all(|call| call.max_tokens == 32_000));
    assert!(started.elapsed().as_secs() < 45, "each waited for a retry of its own");
}
