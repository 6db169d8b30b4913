//! The real Anthropic client within the stages, against a server that is overloaded for a while.

use std::sync::Arc;

use gavel_fakes::model::{Reply, ScriptedModel};
use gavel_model::Providers;
use gavel_pipeline::Clock;
use gavel_records::Call;
use gavel_system_tests::{Ports, Shown, Stages, World, default_settings};
use serde_json::json;

#[tokio::test]
async fn an_overload_after_the_start_of_a_stream_is_waited_out_and_costs_nothing() {
    let (mut world, server) = (World::start(), ScriptedModel::start(0).await);
    let start = json!({"type": "message_start", "message": {"usage": {"input_tokens": 700, "output_tokens": 1}}});
    let error = json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}});
    let mut overloads = std::iter::repeat_n(Reply::events([start, error]), 12);
    server.script(move |_| overloads.next().unwrap_or_default());
    let model = Providers::from_vars([("ANTHROPIC_BASE_URL", server.url()), ("ANTHROPIC_API_KEY", "dummy".into())]);
    let (table, queue) = (world.table.clone(), world.queue.clone());
    let ports = Ports { table, queue, github: world.github.client(), model: Arc::new(model.unwrap()) };
    world.stages = Stages::new(ports, default_settings());
    world.policy("intent = false\nsummary = false");

    assert_eq!(world.opens([("a.rs", "first();\n")]).await.conclusion(), "success");

    assert_eq!(Call::of_day(&world.table, &world.clock.now().day()).await.unwrap().len(), 1);
}
