//! Calls that are paid for and give no answer, and how much a model is asked to think.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::FutureExt;
use gavel_model::{CacheLife, Completion, Effort, Efforts, Model, ModelId, Request};
use gavel_pipeline::{Clock, Failure, Stage};
use gavel_records::{Budgets, Call, FailedCall};
use gavel_system_tests::{Ports, Purpose, Reply, STRONG, Shown, Stages, World, approve, default_settings, high};

const CHANGE: [(&str, &str); 1] = [("src/a.rs", "first();\nsecond();\n")];
const SPARE: &str = "anthropic/claude-opus-5-5";

fn world_with_a_fallback() -> World {
    World::with(|setup| setup.settings.roster.strong.push(SPARE.parse().expect("a model")))
}

fn models_asked(world: &World) -> Vec<String> {
    world.model.take_reviews().into_iter().map(|call| call.model).collect()
}

#[tokio::test]
async fn a_refusal_gives_way_to_the_fallback_and_is_not_paid_for_again_while_that_is_busy() {
    let world = world_with_a_fallback();
    let (clock, free) = (world.clock.clone(), world.clock.now() + Duration::from_mins(5));
    world.model.reviews(move |call| match call.model.as_str() {
        STRONG => Reply::refusal("cyber"),
        _ if clock.now() < free => Failure::retry_after(Duration::from_mins(5), "rate limited").into(),
        _ => approve().into(),
    });

    world.opens(CHANGE).await.assert_gate("success", SPARE);

    assert_eq!(models_asked(&world), [STRONG, SPARE, SPARE]);
}

#[tokio::test]
async fn the_repair_goes_to_the_fallback_when_the_first_model_stopped_short() {
    let blocker = approve().with(high("src/a.rs", "second();")).0.to_string();
    let refusal = Reply::Broken(blocker, Failure::permanent("refused to answer"));
    for (first, conclusion) in [(Reply::CutOff(String::new()), "success"), (refusal, "failure")] {
        let world = world_with_a_fallback();
        world.model.reviews(move |call| if call.model == STRONG { first.clone() } else { approve().into() });

        assert_eq!(world.opens(CHANGE).await.conclusion(), conclusion);

        assert_eq!(models_asked(&world), [STRONG, SPARE]);
    }
}

#[tokio::test]
async fn a_refusal_with_no_fallback_holds_with_its_category() {
    let world = World::start();
    world.model.answers(Reply::refusal("cyber"));
    world.opens(CHANGE).await.assert_gate("action_required", "refused to answer (cyber)");
    assert_eq!(models_asked(&world), [STRONG]);
}

#[tokio::test]
async fn a_call_that_times_out_is_billed_and_tried_three_times() {
    let world = World::without_intent();
    world.model.answers(Reply::timeout());

    let pull = world.opens(CHANGE).await;

    pull.assert_gate("action_required", "(tried 3 times)");
    let bill = Call::of_day(&world.table, &world.clock.now().day()).await.unwrap();
    assert_eq!((models_asked(&world).len(), bill.len(), &pull.report()["run"]["model_calls"]), (3, 3, &3.into()));
    assert!(bill.iter().all(|call| call.microdollars > Some(0)));
}

#[tokio::test]
async fn calls_that_time_out_use_up_the_budget() {
    let world = World::with(|setup| setup.settings.budgets = Budgets { run: 200_000, ..Budgets::default() });
    world.model.answers(Reply::timeout());
    world.opens(CHANGE).await.assert_gate("action_required", "has no room");
    assert!(models_asked(&world).len() < 3);
}

#[tokio::test]
async fn a_fallback_or_a_repair_after_a_slow_call_gets_a_whole_delivery() {
    for (first, second_model) in [(Reply::timeout(), SPARE), (Reply::from("Nonsense."), STRONG)] {
        let world = world_with_a_fallback();
        let clock = world.clock.clone();
        world.model.reviews(move |call| {
            if call.model == SPARE || call.is_repair() {
                return approve().into();
            }
            clock.advance(call.request.timeout - Duration::from_secs(5));
            first.clone()
        });

        assert_eq!(world.opens(CHANGE).await.conclusion(), "success");

        let [first, second] = &world.model.take_reviews()[..] else { panic!("it takes two calls") };
        assert_eq!((second.model.as_str(), second.request.timeout), (second_model, first.request.timeout));
    }
}

#[tokio::test]
async fn a_stream_that_breaks_off_passes_nothing_and_loses_no_blocker() {
    for (streamed, conclusion) in
        [(approve(), "action_required"), (approve().with(high("src/a.rs", "second();")), "failure")]
    {
        let world = World::start();
        let broken = Reply::Broken(streamed.0.to_string(), Failure::retry("the reply was cut short"));
        world.model.reviews(move |call| if call.is_repair() { approve().into() } else { broken.clone() });
        assert_eq!(world.opens(CHANGE).await.conclusion(), conclusion);
    }
}

#[tokio::test]
async fn a_providers_words_are_kept_for_explain_and_stay_off_github() {
    let world = World::start();
    world.model.answers(Failure::permanent("the request was refused").with_detail("Bad text: hunter2"));

    let pull = world.opens(CHANGE).await;

    pull.assert_gate("action_required", "the request was refused");
    pull.assert_gate("action_required", "gavel explain");
    assert!(!format!("{:?} {:?}", pull.gate(), pull.gavel_reviews()).contains("hunter2"));
    let failed = FailedCall::of_run(&world.table, &world.run_of(&pull).await).await.unwrap();
    assert!(failed[0].in_full().ends_with("It said: Bad text: hunter2"));
}

#[tokio::test]
async fn a_reviewer_thinks_as_much_as_it_asks_within_the_operators_limit_and_a_summary_not_at_all() {
    use Effort::{High, Low, Max, Medium, XHigh};
    for (default, limit, asked, sent, cap) in [
        (None, None, None, None, 32_000),
        (Some(Low), None, None, Some(Low), 32_000),
        (Some(Low), None, Some(Max), Some(High), 32_000),
        (None, Some(XHigh), Some(Max), Some(XHigh), 64_000),
        (Some(Max), None, None, Some(Max), 64_000),
        (None, Some(Medium), None, Some(Medium), 32_000),
    ] {
        let world = World::with(|setup| setup.settings.efforts = Efforts { default, max: limit });
        let line = asked.map(|effort| format!("effort = \"{effort}\"")).unwrap_or_default();
        world.policy(&format!("[[reviewers]]\nname = \"code\"\n{line}"));
        world.model.finds([high("src/a.rs", "first();")]);

        world.opens(CHANGE).await;

        let request = |purpose| world.model.calls_for(purpose).remove(0).request;
        assert_eq!((request(Purpose::Review).effort, request(Purpose::Review).max_tokens), (sent, cap));
        assert_eq!(request(Purpose::Summary).effort, Some(Effort::None));
    }
}

#[tokio::test]
async fn a_pass_at_one_effort_is_not_remembered_for_another() {
    let world = World::start();
    for (effort, calls) in [("low", 1), ("low", 0), ("high", 1)] {
        world.policy(&format!("[[reviewers]]\nname = \"code\"\neffort = \"{effort}\""));
        world.opens(CHANGE).await;
        assert_eq!(models_asked(&world).len(), calls, "{effort}");
    }
}

struct Endless;

#[async_trait]
impl Model for Endless {
    async fn complete(&self, _: &ModelId, _: &Request) -> Result<Completion, Failure> {
        std::future::pending().await
    }
}

#[tokio::test]
async fn a_call_whose_worker_died_is_on_the_bill_and_one_that_cost_nothing_is_not() {
    let mut world = World::without_intent();
    world.model.answers(Failure::permanent("no such model"));
    world.opens(CHANGE).await;
    let (table, queue) = (world.table.clone(), world.queue.clone());
    let ports = Ports { table, queue, github: world.github.client(), model: Arc::new(Endless) };
    world.stages = Stages::new(ports, default_settings());
    world.pause(Stage::Review);
    world.opens([("b.rs", "other();\n")]).await;
    world.resume(Stage::Review);

    assert!(tokio::task::unconstrained(world.drain()).now_or_never().is_none());

    let day = world.clock.now().day();
    assert_eq!(Call::of_day(&world.table, &day).await.unwrap(), []);
    world.clock.advance(Duration::from_mins(15));
    let [call] = &Call::of_day(&world.table, &day).await.unwrap()[..] else { panic!("not one call") };
    assert!(call.pull == Some(2) && call.microdollars > Some(0), "{call:?}");
}

#[tokio::test]
async fn a_prompt_is_cached_for_an_hour_only_where_its_next_turn_is_likely_to_wait() {
    let lines = |file: usize| String::from_iter((0..40).map(|line| format!("call_{file}_{line}();\n")));
    for (files, waited, life) in [(2, 0, CacheLife::FiveMinutes), (2, 5, CacheLife::Hour), (30, 0, CacheLife::Hour)] {
        let world = World::with(|setup| setup.settings.shard_bytes = 1_000);
        world.pause(Stage::Review);
        world.opens((0..files).map(|file| (format!("f{file}.rs"), lines(file)))).await;
        world.clock.advance(Duration::from_mins(waited));
        world.resume(Stage::Review);
        world.drain().await;

        let calls = world.model.take_reviews();
        assert!(calls.len() >= files && calls.iter().all(|call| call.request.cache_life == life), "{files} {waited}");
    }
}
