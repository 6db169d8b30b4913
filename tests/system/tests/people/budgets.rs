//! A budget is never overspent, and one that is spent holds the change.

use std::cell::Cell;
use std::sync::{Arc, Once};
use std::time::Duration;

use async_trait::async_trait;
use futures::future::join_all;
use gavel_model::{Completion, Model, ModelId, Request};
use gavel_pipeline::{Clock, Delivery, Disposition, Failure, METRIC_TARGET, Stage};
use gavel_records::Budgets;
use tracing_subscriber::layer::{Context, SubscriberExt};

use crate::scene::*;

/// A call reserves about 35 cents and, when it uses all its tokens, costs a little over 32.
/// A budget with no room for that allows a shorter answer, which reserves 12 and costs 10.
const FIVE_CALLS: u64 = 1_780_000;
const AMPLE: Budgets = Budgets { run: 1_000_000_000, author_daily: None, installation_daily: None };

/// Lets other calls start before it answers, and uses every token that it may.
struct Thorough(Arc<ScriptedModel>);

#[async_trait]
impl Model for Thorough {
    async fn complete(&self, model: &ModelId, request: &Request) -> Result<Completion, Failure> {
        tokio::task::yield_now().await;
        let mut completion = self.0.complete(model, request).await?;
        completion.usage.output = request.max_tokens.into();
        Ok(completion)
    }
}

fn with_budgets(budgets: Budgets, policy: &str) -> World {
    let mut world = team(&format!("intent = false\nsummary = false\n{policy}"));
    let model = Arc::new(Thorough(world.model.clone()));
    let ports = Ports { table: world.table.clone(), queue: world.queue.clone(), github: world.github.client(), model };
    let settings = gavel_plan::Settings { budgets, shard_bytes: 1_000, ..default_settings() };
    world.stages = Stages::new(ports, settings);
    world
}

async fn spent(world: &World) -> u64 {
    let calls = gavel_records::Call::of_day(&world.table, &world.clock.now().day().to_string()).await.expect("a bill");
    calls.iter().filter_map(|call| call.microdollars).sum()
}

async fn opened_by(world: &World, author: &str, name: usize) -> FakePull {
    let pull = world.repo.by(author).open_pull([(format!("src/{author}_{name}.rs"), filler("A", 2))]);
    world.drain().await;
    pull
}

#[track_caller]
fn assert_unaffordable(pull: &FakePull, whose: &str) {
    pull.assert_gate("action_required", whose);
    assert!(pull.listed("reasons", "code").contains(&"budget_spent".into()));
    assert_eq!(pull.report()["next"], "human");
}

#[tokio::test]
async fn twenty_runs_racing_for_a_budget_that_fits_five_spend_no_more_than_it() {
    let world = with_budgets(Budgets { installation_daily: Some(FIVE_CALLS), ..AMPLE }, "");
    world.pause(Stage::Review);
    let mut pulls = Vec::new();
    for index in 0..20 {
        pulls.push(opened_by(&world, &format!("author{index}"), 0).await);
    }
    let racers = std::mem::take(&mut *world.queue.waiting());
    let deliveries: Vec<_> =
        racers.iter().map(|one| Delivery { envelope: one.envelope.clone(), receives: 1 }).collect();
    let ends = join_all(deliveries.iter().map(|delivery| world.stages.deliver(delivery))).await;
    let waiting: Vec<_> =
        racers.into_iter().zip(ends).filter(|(_, end)| matches!(end, Disposition::Again(_))).collect();
    assert_eq!(waiting.len(), 15, "the five calls were all in flight when the others asked");
    world.queue.waiting().extend(waiting.into_iter().map(|(message, _)| message));
    world.resume(Stage::Review);
    world.drain().await;

    assert!((1_600_000..=FIVE_CALLS).contains(&spent(&world).await));
    let (passed, refused): (Vec<_>, Vec<_>) = pulls.iter().partition(|pull| pull.gate().passes());
    assert_eq!((passed.len(), world.model.calls().len()), (6, 6), "what the five left buys one shorter answer");
    refused.into_iter().for_each(|pull| assert_unaffordable(pull, "installation"));
}

#[tokio::test]
async fn an_authors_spent_budget_holds_only_them_and_only_for_the_day() {
    let world = with_budgets(Budgets { author_daily: Some(150_000), ..AMPLE }, "");
    assert_eq!(opened_by(&world, "author", 1).await.conclusion(), "success");
    let second = opened_by(&world, "author", 2).await;
    assert_unaffordable(&second, "author");
    assert_eq!(opened_by(&world, "colleague", 1).await.conclusion(), "success");

    world.clock.advance(Duration::from_hours(24));
    ask(&world, &second, "author", "/gavel retry").await;
    assert_eq!(second.conclusion(), "success");
}

#[tokio::test]
async fn an_unpriced_model_spends_budget_by_the_tokens_it_reports_and_not_by_its_short_answer() {
    let mut world = team("intent = false\nsummary = false");
    let model = Arc::new(Thorough(world.model.clone()));
    let ports = Ports { table: world.table.clone(), queue: world.queue.clone(), github: world.github.client(), model };
    let mut settings = default_settings();
    settings.roster.strong = vec!["openai/unpriced".parse().unwrap()];
    settings.budgets = Budgets { author_daily: Some(750_000), ..AMPLE };
    world.stages = Stages::new(ports, settings);

    assert_eq!(opened_by(&world, "author", 1).await.conclusion(), "success");
    assert_unaffordable(&opened_by(&world, "author", 2).await, "author");
    assert_eq!(spent(&world).await, 0, "the bill shows no amount");
}

#[tokio::test]
async fn a_budget_that_runs_out_midway_buys_no_thinner_review() {
    let panel = format!(
        "quorum = 1\n[[reviewers]]\nname = \"code\"\n[[reviewers]]\nname = \"qa\"\nmodel = [\"{STRONG}\", \"{FAST}\"]"
    );
    let world = with_budgets(Budgets { run: 150_000, ..AMPLE }, &panel);
    assert_unaffordable(&opened_by(&world, "author", 1).await, "run");
    assert_eq!(world.model.take_reviews().iter().map(|call| &*call.model).collect::<Vec<_>>(), [STRONG]);
}

#[tokio::test]
async fn a_review_that_plainly_cannot_be_paid_for_is_not_begun() {
    let world = with_budgets(Budgets { run: 150_000, ..AMPLE }, "");
    let pull = world.opens((0..60).map(|index| (format!("src/{index}.rs"), filler("A", 15)))).await;
    assert_unaffordable(&pull, "run");
    assert!(pull.listed("files", "status").iter().all(|status| status == "unread"));
    assert_eq!(spent(&world).await, 0);
}

#[tokio::test]
async fn a_call_that_fails_gives_its_reservation_back() {
    let world = with_budgets(Budgets { author_daily: Some(150_000), ..AMPLE }, "");
    world.model.answers(Failure::permanent("the model is down"));
    let pull = opened_by(&world, "author", 1).await;
    world.model.answers(approve());
    ask(&world, &pull, "author", "/gavel retry").await;
    assert_eq!(pull.conclusion(), "success");
}

#[tokio::test]
async fn no_agent_is_sent_to_rework_a_head_that_could_not_be_paid_for() {
    let world = with_budgets(Budgets { author_daily: Some(150_000), ..AMPLE }, "mention = \"@claude\"");
    let pull = blocked(&world).await;
    world.pushes(&pull, [(CART, cart(FIX))]).await;
    pull.assert_gate("failure", "has no room");
    assert_eq!(gavel_comments(&pull).len(), 1);
}

thread_local! {
    static ALARMS: Cell<usize> = const { Cell::new(0) };
}

struct CountAlarms;

impl<S: tracing::Subscriber> tracing_subscriber::Layer<S> for CountAlarms {
    fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, S>) {
        event.record(&mut |_: &tracing::field::Field, value: &dyn std::fmt::Debug| {
            let is_alarm = event.metadata().target() == METRIC_TARGET && format!("{value:?}") == "BudgetNearlySpent";
            ALARMS.set(ALARMS.get() + usize::from(is_alarm));
        });
    }
}

#[tokio::test]
async fn a_budget_raises_its_metric_at_80_percent_or_when_it_first_refuses() {
    static SUBSCRIBE: Once = Once::new();
    SUBSCRIBE.call_once(|| {
        tracing::subscriber::set_global_default(tracing_subscriber::registry().with(CountAlarms)).unwrap()
    });
    for (limit, quiet_calls) in [(FIVE_CALLS, 4), (420_000, 1)] {
        let world = with_budgets(Budgets { installation_daily: Some(limit), ..AMPLE }, "");
        ALARMS.set(0);
        for index in 0..=quiet_calls {
            assert_eq!(ALARMS.get(), 0);
            opened_by(&world, "author", index).await;
        }
        assert!(ALARMS.get() > 0);
    }
}
