//! The scripted model as a shell script drives it.

use reqwest::{Client, StatusCode};
use serde_json::{Value, json};

use crate::world::{ANTHROPIC, OPENAI, World, request};

#[tokio::test]
async fn rules_are_set_and_calls_read_over_http() {
    let world = World::start().await;
    let (client, url) = (Client::builder().tls_certs_only([]).build().unwrap(), world.server.url());
    let put = async |rules: Value| client.put(format!("{url}/_script")).json(&rules).send().await.unwrap().status();
    assert_eq!(put(json!([{"reply": {"status": 7}}])).await, StatusCode::BAD_REQUEST);
    let rules = json!([
        {"every": 3, "reply": {"status": 529}},
        {"model": "sonnet", "user": "retry(", "times": 1, "reply": {"text": "once"}},
        {"reply": {"text": "rest"}},
    ]);
    assert_eq!(put(rules).await, StatusCode::NO_CONTENT);

    let mut said = Vec::new();
    for model in [OPENAI, ANTHROPIC, ANTHROPIC, ANTHROPIC] {
        said.push(world.ask(model, &request()).await.map_or("failed".to_owned(), |answer| answer.text));
    }

    assert_eq!(said, ["rest", "once", "failed", "rest"]);
    let calls: Vec<Value> = client.get(format!("{url}/_calls")).send().await.unwrap().json().await.unwrap();
    assert_eq!((calls.len(), &calls[0]["model"]), (4, &json!("qwen3-coder")));
    client.delete(format!("{url}/_calls")).send().await.unwrap();
    assert!(world.server.calls().is_empty());
}
