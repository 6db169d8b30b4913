use gavel_fakes::model::{Call, Reply};
use gavel_model::{Request, Stop, Usage};
use serde_json::json;

use crate::world::{ANTHROPIC, BEDROCK, MODELS, OPENAI, World, request, schema};

#[tokio::test]
async fn every_provider_gets_the_prompt_and_gives_the_answer_without_its_thinking() {
    let world = World::start().await;
    let Request { system, user, max_tokens, .. } = request();
    for model in MODELS {
        let answer = world.told(model, Reply::text("Fine ✓")).await.unwrap();
        assert_eq!((answer.text.as_str(), answer.stop), ("Fine ✓", Stop::Finished), "{model}");
        let model = model.split_once('/').unwrap().1.to_owned();
        let sent = Call { model, system: system.clone(), user: user.clone(), structured: true, max_tokens };
        assert_eq!(world.server.calls().last(), Some(&sent));
    }
    world.record("answers");
}

#[tokio::test]
async fn a_call_needs_no_schema_and_no_system_text() {
    let world = World::start().await;
    for model in MODELS {
        world.ask(model, &Request { system: String::new(), schema: None, ..request() }).await.unwrap();
    }
    assert_eq!(world.server.calls().iter().filter(|call| !call.structured && call.system.is_empty()).count(), 3);
    world.record("plain");
}

#[tokio::test]
async fn bounds_reach_a_local_server_as_they_are_and_claude_as_advice() {
    let world = World::start().await;
    world.ask(OPENAI, &request()).await.unwrap();
    world.ask(ANTHROPIC, &request()).await.unwrap();
    let sent = world.server.exchanges();
    assert_eq!(sent[0].request["response_format"]["json_schema"]["schema"], schema());
    let adapted = &sent[1].request["output_config"]["format"]["schema"];
    let summary = json!({"type": "string", "description": "One sentence.\n\n{maxLength: 300}"});
    assert_eq!(adapted["properties"]["summary"], summary);
    assert_eq!(adapted["$defs"]["finding"]["properties"]["maximum"]["description"], "{minimum: 1}");
}

#[tokio::test]
async fn the_shared_prefix_is_cached_and_counted_once() {
    let world = World::start().await;
    world.server.script(|_| Reply::text("12345678"));
    let request = Request { system: "rule".repeat(2000), user: "diff".repeat(10), ..request() };
    let plain = Usage { input: 10, output: 2, ..Usage::default() };
    for model in MODELS {
        assert_eq!(world.ask(model, &request).await.unwrap().usage, Usage { cache_write: 2000, ..plain }, "{model}");
        assert_eq!(world.ask(model, &request).await.unwrap().usage, Usage { cache_read: 2000, ..plain }, "{model}");
    }
    let uncached = world.ask("bedrock/qwen.qwen3-coder-30b-a3b-v1:0", &request).await.unwrap();
    assert_eq!(uncached.usage, Usage { input: 2010, ..plain });
    world.record("cache");
}

#[tokio::test]
async fn only_a_natural_end_is_a_whole_answer() {
    let world = World::start().await;
    for (model, cut, other) in [
        (
            ANTHROPIC,
            "max_tokens model_context_window_exceeded",
            "stop_sequence tool_use pause_turn refusal schema_enforcement_failed",
        ),
        (OPENAI, "length", "content_filter tool_calls function_call refusal"),
        (
            BEDROCK,
            "max_tokens model_context_window_exceeded",
            "tool_use stop_sequence guardrail_intervened content_filtered malformed_model_output malformed_tool_use",
        ),
    ] {
        let cut = cut.split(' ').map(|reason| (reason, Stop::CutOff));
        for (reason, stop) in cut.chain(other.split(' ').map(|reason| (reason, Stop::Other(reason.to_owned())))) {
            assert_eq!(world.told(model, Reply::default().stop(reason)).await.unwrap().stop, stop, "{model}");
        }
    }
    world.record("stops");
    for model in MODELS {
        let answer = world.told(model, Reply::default().stop("a `new` reason")).await.unwrap();
        assert_eq!(answer.stop, Stop::Other("unknown".to_owned()));
    }
}

#[tokio::test]
async fn a_bedrock_arn_is_one_path_segment_signed_for_the_region() {
    let world = World::start().await;
    let arn = "arn:aws:bedrock:eu-west-1:111122223333:inference-profile/eu.anthropic.claude-haiku-5-5";
    world.ask(&format!("bedrock/{arn}"), &request()).await.unwrap();
    assert_eq!(world.server.calls()[0].model, arn);
    let headers = &world.server.exchanges()[0].headers;
    assert!(headers["authorization"].contains("/eu-west-1/bedrock/aws4_request"));
    assert_eq!(headers["x-amz-security-token"], "dummy-session");
    world.record("arn");
}

#[tokio::test]
async fn a_gateway_that_refuses_max_tokens_is_asked_with_the_newer_name() {
    let world = World::start().await;
    let error = json!({"message": "No.", "type": "invalid_request_error", "param": "max_tokens"});
    let mut refusal = Some(Reply::status(400).body(json!({"error": error})));
    world.server.script(move |_| refusal.take().unwrap_or_default());
    assert_eq!(world.ask(OPENAI, &request()).await.unwrap().stop, Stop::Finished);
    let sent = world.server.exchanges();
    assert_eq!(
        (&sent[0].request["max_tokens"], &sent[1].request["max_completion_tokens"]),
        (&json!(4000), &json!(4000))
    );
    world.record("limit");
}

#[tokio::test]
async fn a_prompt_that_the_server_cut_is_not_answered() {
    let world = World::start().await;
    let long = Request { user: "+    let total = price * count;\n".repeat(1000), ..request() };
    world.server.script(|_| Reply::default().prompt_tokens(4096));
    for model in [OPENAI, ANTHROPIC] {
        let failure = world.ask(model, &long).await.unwrap_err();
        assert!(failure.is_permanent() && failure.message.contains("read 4096 tokens"), "{failure}");
    }

    world.server.script(|_| Reply::default().prompt_tokens(3000));
    let indented = Request { user: format!("+{}end\n", " ".repeat(80)).repeat(1000), ..request() };
    assert_eq!(world.ask(OPENAI, &indented).await.unwrap().stop, Stop::Finished);
    let uncounted = json!({"choices": [{"finish_reason": "stop", "message": {"content": "Fine."}}]});
    world.server.script(move |_| Reply::default().body(uncounted.clone()));
    assert_eq!(world.ask(OPENAI, &long).await.unwrap().text, "Fine.");
}

#[tokio::test]
async fn a_count_that_fills_a_window_is_believed_only_if_a_longer_prompt_raises_it() {
    let world = World::start().await;
    let long = Request { user: "+    let total = price * count;\n".repeat(1000), ..request() };
    for window in [8191, 8192, 40_960] {
        world.server.script(move |_| Reply::default().prompt_tokens(window));
        let failure = world.ask(OPENAI, &long).await.unwrap_err();
        assert!(failure.is_permanent() && failure.message.contains("no more of a longer one"), "{failure}");
    }

    let busy_later = |call: &gavel_fakes::model::Call| match call.user.ends_with("prompt. ") {
        true => Reply::status(429),
        false => Reply::default().prompt_tokens(8192),
    };
    world.server.script(busy_later);
    assert_eq!(world.ask(OPENAI, &long).await.unwrap().stop, Stop::Other("prompt_may_be_cut".into()));

    let counted = std::sync::atomic::AtomicU64::new(8192);
    let count = move || counted.fetch_add(100, std::sync::atomic::Ordering::Relaxed);
    world.server.script(move |_| Reply::default().prompt_tokens(count()));
    assert_eq!(world.ask(OPENAI, &long).await.unwrap().usage.prompt(), 8192 + 8292, "both calls are paid for");
}
