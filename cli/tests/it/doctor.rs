//! `doctor --local`. tests/stack.sh has `doctor` on a stack.

use gavel_fakes::model::Reply;
use serde_json::{Value, json};

use crate::world::{DIFF, Runs, World};

const BEDROCK: &str = "bedrock/in.anthropic.claude-sonnet-5-5";

#[track_caller]
fn assert_fails(check: &Value, found: &str, fix: &str) {
    let says = |field: &str, words| check[field].as_str().is_some_and(|text| text.contains(words));
    assert!(says("found", found) && says("fix", fix), "no {found:?} or no {fix:?} in {check:#}");
}

#[test]
fn each_configured_model_gets_one_real_review_with_no_aws() {
    let world = World::new();
    let mut doctor = world.gavel("doctor --local");
    doctor.envs([("GAVEL_MODEL", "openai/a,anthropic/b"), ("GAVEL_FAST_MODEL", "openai/a")]);
    doctor.envs([("GAVEL_ALLOWED_MODELS", "openai/c"), ("ANTHROPIC_API_KEY", "key"), ("GAVEL_STACK", "Elsewhere")]);
    doctor.ran().exits(0).prints("model anthropic/b: gave a valid review").prints("All 3 checks passed");

    let calls = world.review_calls();
    assert_eq!(calls.len(), 3);
    assert!(calls.iter().all(|call| call.system.contains("`code` reviewer") && call.user.contains("+ 2 |")));
    assert!(!world.state().exists());
}

#[test]
fn a_refused_empty_cut_or_shapeless_answer_fails_and_hides_no_other_model() {
    for (reply, why) in [
        (Reply::default().stop("refusal"), "refus"),
        (Reply::text(""), "empty"),
        (Reply::default().stop("max_tokens"), "cut off"),
        (Reply::text("Looks good to me!"), "not one JSON object"),
        (Reply::json(json!({ "findings": [] })), "no `verdict`"),
    ] {
        let world = World::new();
        world.model.script(move |call| if call.model == "bad" { reply.clone() } else { Reply::default() });
        let checkup = world.gavel("doctor --local --json").env("GAVEL_MODEL", "openai/bad,openai/good").ran();
        let checks = &checkup.exits(1).json()["checks"];
        assert_fails(&checks[0], why, "name another model");
        assert_eq!(checks[1]["ok"], true);
    }
}

#[test]
fn a_failed_call_shows_the_providers_words_and_the_settings_to_check() {
    let world = World::new();
    let error = json!({ "error": { "message": "Deployments need an api-version.", "type": "invalid_request_error" } });
    world.model.script(move |_| Reply::status(400).body(error.clone()));
    let checkup = world.run("doctor --local --json").exits(1).json();
    assert_fails(&checkup["checks"][0], "Deployments need an api-version", "OPENAI_BASE_URL");
    assert!(!checkup.to_string().contains("gavel explain"), "a probe leaves no run to explain");
}

#[test]
fn the_probe_sends_the_effort_and_the_token_cap_that_a_review_does() {
    for (effort, sent, cap) in [("none", "none", 32_000), ("max", "xhigh", 64_000)] {
        let world = World::new();
        let settings = [("GAVEL_EFFORT", effort), ("GAVEL_MAX_EFFORT", "xhigh")];
        world.gavel("doctor --local").envs(settings).ran().exits(0);
        world.gavel("review --diff -").envs(settings).fed(DIFF).exits(0);

        let calls = world.review_calls();
        let asked: Vec<_> =
            calls.iter().map(|call| (call.body["reasoning_effort"].as_str(), call.max_tokens)).collect();
        assert_eq!(asked, [(Some(sent), cap); 2]);
    }
}

#[test]
fn with_no_model_it_says_how_to_set_one() {
    World::new().gavel("doctor --local").env_remove("GAVEL_MODEL").ran().exits(2).tells("ANTHROPIC_API_KEY=KEY");
}

#[test]
fn bedrock_on_a_new_account_is_told_the_missing_step() {
    let world = World::new();
    let doctor = || {
        let mut command = world.gavel("doctor --local --json");
        command.env("GAVEL_MODEL", BEDROCK).env("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", world.model.url());
        command.env("AWS_REGION", "ap-south-1");
        command
    };
    let signed_in = || doctor().envs([("AWS_ACCESS_KEY_ID", "test"), ("AWS_SECRET_ACCESS_KEY", "test")]).ran();
    signed_in().exits(0);
    for (status, said, step) in [
        (404, "Model use case details have not been submitted for this account.", "use case form"),
        (403, "The role may not perform the required AWS Marketplace actions.", "aws-marketplace:Subscribe"),
        (403, "Model access is denied due to INVALID_PAYMENT_INSTRUMENT.", "payment method"),
        (400, "Invocation with on-demand throughput isn't supported.", "inference profile"),
    ] {
        world.model.script(move |_| Reply::status(status).body(json!({ "message": said })));
        assert_fails(&signed_in().exits(1).json()["checks"][0], said, step);
    }

    world.write("aws-config", "[default]\nlogin_session = arn:aws:iam::111111111111:user/operator\n");
    let checkup = doctor().env("AWS_CONFIG_FILE", "aws-config").ran().exits(1).json();
    assert_fails(&checkup["checks"][0], "needs AWS credentials", "aws configure export-credentials");
}

#[test]
fn a_model_with_no_price_is_pointed_out() {
    let world = World::new();
    world
        .run("doctor --local")
        .exits(0)
        .prints("it has no price, so budgets count $10 a million tokens in and $50 out");
    let priced =
        world.gavel("doctor --local").env("GAVEL_PRICES", r#"{"openai/scripted": {"input": 0, "output": 0}}"#).ran();
    assert!(!priced.exits(0).stdout.contains("price"));
}
