//! A stream is an answer only once it has ended, and a call lasts as long as it shows life.

use std::time::Duration;

use futures::future::join;
use gavel_fakes::model::Reply;
use gavel_model::{Request, StopReason, Usage};
use gavel_pipeline::Recovery::{Permanent, Retry};
use serde_json::{Value, json};

use crate::world::{ANTHROPIC, MODELS, OPENAI, World, failed, request};

const SILENCE: Duration = Duration::from_secs(1);

fn chunk(delta: Value, finish_reason: Value) -> Value {
    json!({"choices": [{"delta": delta, "finish_reason": finish_reason}]})
}

async fn impatient() -> World {
    let World { server, providers } = World::start().await;
    World { server, providers: providers.with_silence(SILENCE) }
}

#[tokio::test]
async fn a_streamed_answer_equals_that_of_a_server_which_ignores_stream() {
    let world = World::start().await;
    for model in [ANTHROPIC, OPENAI] {
        let reply = Reply::text("Zwölf\n\ndata: Boxkämpfer ✓");
        let (streamed, whole) = (world.told(model, reply.clone()).await, world.told(model, reply.unstreamed()).await);
        assert_eq!(streamed, whole);
        assert_eq!(streamed.unwrap().text, "Zwölf\n\ndata: Boxkämpfer ✓");
    }
    let was_streamed: Vec<_> = world.server.exchanges().iter().map(|sent| !sent.events.is_empty()).collect();
    assert_eq!(was_streamed, [true, false, true, false]);
    assert!(world.providers.activity().tokens() > 20);
    world.record("streams");
}

#[tokio::test]
async fn a_stream_that_ends_early_is_never_an_answer_and_is_paid_for() {
    let world = World::start().await;
    // OpenAI's last event, `[DONE]`, adds nothing to the usage before it.
    for (model, needed) in [(ANTHROPIC, 12), (OPENAI, 6)] {
        for events in 0..needed {
            let completion = world.told(model, Reply::default().breaks_after(events)).await.unwrap();
            assert!(completion.usage.prompt() > 0);
            let failure = failed(completion);
            assert!(failure.recovery == Retry(None) && failure.message.contains("cut short"), "{events}: {failure}");
        }
        assert_eq!(world.told(model, Reply::default().breaks_after(needed)).await.unwrap().stop, StopReason::Finished);
    }
    let (text, end) = (chunk(json!({"content": "{}"}), Value::Null), chunk(json!({}), json!("stop")));
    let part = chunk(json!({"content": "{"}), Value::Null);
    for events in [vec![part, json!("[DONE]")], vec![text.clone()], vec![text, json!("{\"choi"), end, json!("[DONE]")]]
    {
        assert!(failed(world.told(OPENAI, Reply::events(events)).await.unwrap()).message.contains("cut short"));
    }
    let cut_body = world.told(OPENAI, Reply::default().body(r#"{"choices": [{"#)).await.unwrap();
    assert!(failed(cut_body).message.contains("cut short"));
}

#[tokio::test]
async fn an_error_in_a_stream_ends_it_and_is_paid_for_once_text_has_come() {
    let world = World::start().await;
    let error = json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}});
    let failure = world.told(ANTHROPIC, Reply::events([error.clone()])).await.unwrap_err();
    assert!(failure.recovery == Retry(None) && failure.message.contains("(overloaded_error)"), "{failure}");

    let text = json!({"type": "content_block_delta", "delta": {"type": "text_delta", "text": "{}"}});
    let failure = failed(world.told(ANTHROPIC, Reply::events([text, error])).await.unwrap());
    assert_eq!((failure.recovery, failure.detail.as_deref()), (Retry(None), Some("Overloaded")));
}

#[tokio::test]
async fn a_call_that_falls_silent_times_out_with_what_it_had_used() {
    let world = impatient().await;
    for (model, reply) in
        [(ANTHROPIC, Reply::default().stalls_after(7)), (OPENAI, Reply::default().delay(Duration::from_mins(5)))]
    {
        let completion = world.told(model, reply).await.unwrap();
        assert!(completion.usage.prompt() > 0 && completion.usage.output >= 50, "{completion:?}");
        let failure = failed(completion);
        assert!(failure.recovery == Retry(None) && failure.message.contains("sent nothing for 1 s"), "{failure}");
    }
}

#[tokio::test]
async fn a_slow_stream_outlasts_the_limit_on_silence_and_so_does_a_call_queued_behind_it() {
    let world = impatient().await;
    let mut replies = [Reply::default().pace(SILENCE / 4), Reply::default().delay(SILENCE * 2)].into_iter();
    world.server.script(move |_| replies.next().unwrap());
    let (first, second) = join(world.ask(OPENAI, &request()), world.ask(OPENAI, &request())).await;
    assert_eq!([first.unwrap().stop, second.unwrap().stop], [StopReason::Finished, StopReason::Finished]);
}

#[tokio::test]
async fn a_call_ends_when_its_time_is_up_however_steadily_it_streams() {
    let world = World::start().await;
    let pings = || Reply::events(vec![json!({"type": "ping"}); 10_000]).pace(Duration::from_millis(10));
    world.server.script(move |_| pings());
    for model in MODELS {
        let completion = world.ask(model, &Request { timeout: Duration::from_millis(200), ..request() }).await;
        assert!(failed(completion.unwrap()).message.contains("in the time that a call has"));
    }
}

#[tokio::test]
async fn a_reply_is_bounded_whether_it_is_streamed_or_not() {
    let world = World::start().await;
    for reply in [Reply::text("x".repeat(9 << 20)), Reply::default().body("x".repeat(9 << 20))] {
        let failure = failed(world.told(OPENAI, reply).await.unwrap());
        assert!(failure.recovery == Permanent && failure.message.contains("larger than 8 MiB"), "{failure}");
    }
}

#[tokio::test]
async fn thinking_that_is_counted_only_in_the_total_is_output() {
    let usage = json!({"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 115});
    let mut last = chunk(json!({"content": "{}"}), json!("stop"));
    last["usage"] = usage;
    let completion = World::start().await.told(OPENAI, Reply::events([last])).await.unwrap();
    assert_eq!(completion.stop, StopReason::Finished);
    assert_eq!(completion.usage, Usage { input: 10, output: 105, ..Usage::default() });
}

#[tokio::test]
async fn a_failure_that_reports_usage_is_paid_for_even_with_no_text() {
    let world = World::start().await;
    let start = json!({"type": "message_start", "message": {"usage": {"input_tokens": 700, "output_tokens": 1}}});
    let error = json!({"type": "error", "error": {"type": "api_error", "message": "Internal server error"}});
    let usage = json!({"prompt_tokens": 700, "completion_tokens": 5});
    let no_choices = json!({"choices": [], "usage": usage});
    for (model, reply, cause) in [
        (ANTHROPIC, Reply::events([start, error]), "(api_error)"),
        (OPENAI, Reply::default().body(no_choices.clone()), "(no_choices)"),
        (OPENAI, Reply::events([no_choices, json!("[DONE]")]), "(no_choices)"),
        (OPENAI, Reply::default().body(json!({"error": {"code": "upstream"}, "usage": usage})), "(upstream)"),
        (OPENAI, Reply::default().body(json!({"usage": usage})), "shape"),
    ] {
        let completion = world.told(model, reply).await.unwrap();
        assert_eq!(completion.usage.prompt(), 700, "{cause}");
        let failure = failed(completion);
        assert!(failure.message.contains(cause), "{failure}");
    }
    assert_eq!(world.server.calls().len(), 5, "no paid call is repeated outside the budget");
}

#[tokio::test]
async fn a_normal_stop_never_hides_an_abnormal_one() {
    let world = World::start().await;
    let chat = |reason| chunk(json!({"content": " {}"}), json!(reason));
    let message = |reason| json!({"type": "message_delta", "delta": {"stop_reason": reason}});
    let text = json!({"type": "content_block_delta", "delta": {"type": "text_delta", "text": "{}"}});
    let end = json!({"type": "message_stop"});
    for (model, events, why) in [
        (OPENAI, vec![chat("content_filter"), chat("stop"), json!("[DONE]")], "refused"),
        (OPENAI, vec![chat("stop"), chat("content_filter"), json!("[DONE]")], "refused"),
        (OPENAI, vec![chat("length"), chat("stop"), json!("[DONE]")], "cut off"),
        (ANTHROPIC, vec![text.clone(), message("refusal"), message("end_turn"), end.clone()], "refused"),
        (ANTHROPIC, vec![text, message("max_tokens"), message("end_turn"), end], "cut off"),
    ] {
        let shortfall = world.told(model, Reply::events(events)).await.unwrap().shortfall();
        assert!(shortfall.as_ref().is_some_and(|said| said.contains(why)), "{model}: {shortfall:?}");
    }
}

#[tokio::test]
async fn a_key_that_an_error_repeats_after_some_text_is_masked() {
    let events = [chunk(json!({"content": "{"}), Value::Null), json!({"error": {"message": "Bad openai-dummy"}})];
    let failure = failed(World::start().await.told(OPENAI, Reply::events(events)).await.unwrap());
    assert_eq!(failure.detail.as_deref(), Some("Bad [masked]"));
}

#[tokio::test]
async fn a_whole_reply_with_no_stop_reason_is_an_answer() {
    let world = World::start().await;
    let stream = Reply::events([chunk(json!({"content": "<think>Hm.</think>{}"}), Value::Null), json!("[DONE]")]);
    let body = Reply::default().body(json!({"choices": [{"message": {"content": "{}"}, "finish_reason": null}]}));
    for reply in [stream, body] {
        let completion = world.told(OPENAI, reply).await.unwrap();
        assert_eq!((completion.text.as_str(), completion.stop), ("{}", StopReason::Finished));
    }
    assert_eq!(world.server.calls().len(), 2);
}
