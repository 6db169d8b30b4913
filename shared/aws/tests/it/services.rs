use std::time::Duration;

use gavel_app::{Grant, Persona, TokenRequest, Tokens};
use gavel_aws::{DynamoStore, LambdaTokens, Secrets};
use gavel_pipeline::{Clock, Envelope, Key, Queue, Recovery, Repository, RunId, Stage, Store, SystemClock, Time};
use serde_json::json;

use crate::scripted::ScriptedAws;

#[tokio::test]
async fn the_sdk_repeats_a_read_but_never_an_addition() {
    let aws = ScriptedAws::answering(|_| (500, json!({ "__type": "InternalServerError" }))).await;
    let (store, key) = (DynamoStore::new(aws.clients.clone(), "table"), Key::new("budget", "day"));
    assert_eq!(store.add(&key, 1, 10, Time(0)).await.unwrap_err().recovery, Recovery::Retry(None));
    assert_eq!(aws.requests().await.len(), 1);
    store.get(&key).await.unwrap_err();
    assert!(aws.requests().await.iter().filter(|read| read["ConsistentRead"] == true).count() > 1);
}

#[tokio::test]
async fn a_refusal_is_permanent_and_does_not_name_the_account() {
    let aws = ScriptedAws::answering(|_| {
        (400, json!({ "__type": "AccessDeniedException", "message": "arn:aws:sts::000000000000:assumed-role/post" }))
    })
    .await;
    let failure = DynamoStore::new(aws.clients.clone(), "table").list("run", "").await.unwrap_err();
    assert!(failure.is_permanent());
    assert_eq!(failure.message, "dynamodb:Query failed: AccessDeniedException");
}

#[tokio::test]
async fn envelopes_go_in_tens_to_their_own_queues() {
    let aws = ScriptedAws::answering(|_| (200, json!({ "Successful": [], "Failed": [] }))).await;
    let stages = [Stage::Post].into_iter().chain([Stage::Review; 23]);
    aws.queue().send(&stages.map(|stage| Envelope::nudge(stage, &RunId::of(&1))).collect::<Vec<_>>()).await.unwrap();
    let requests = aws.requests().await;
    let mut batches: Vec<_> = (requests.iter())
        .map(|batch| (batch["QueueUrl"].as_str().unwrap(), batch["Entries"].as_array().unwrap().len()))
        .collect();
    batches.sort_unstable();
    assert_eq!(batches, [("post", 1), ("review", 3), ("review", 10), ("review", 10)]);
}

#[tokio::test]
async fn an_entry_that_fails_under_http_200_fails_the_send() {
    let aws = ScriptedAws::answering(|_| {
        (200, json!({ "Successful": [], "Failed": [{ "Id": "0", "Code": "InternalError", "SenderFault": false }] }))
    })
    .await;
    let failure = aws.queue().send(&[Envelope::nudge(Stage::Post, &RunId::of(&1))]).await.unwrap_err();
    assert_eq!(failure.message, "the post queue refused 1 of 1 messages: InternalError");
    assert!(!failure.is_permanent());
}

#[tokio::test]
async fn a_secret_is_remembered_until_it_is_forgotten_and_is_never_quoted() {
    let aws = ScriptedAws::answering(|_| (200, json!({ "SecretString": r#""hunter2""# }))).await;
    let secrets = Secrets::new(aws.clients.clone());
    assert_eq!(secrets.json::<String>("keys").await.unwrap(), "hunter2");
    assert!(!format!("{:?}", secrets.json::<u8>("keys").await.unwrap_err()).contains("hunter2"));
    assert_eq!(aws.requests().await.len(), 1);
    secrets.forget("keys");
    secrets.get("keys").await.unwrap();
    assert_eq!(aws.requests().await.len(), 1);
}

#[tokio::test]
async fn an_unset_secret_says_what_to_run() {
    let aws = ScriptedAws::answering(|_| (400, json!({ "__type": "ResourceNotFoundException" }))).await;
    let arn = "arn:aws:secretsmanager:us-east-1:000000000000:secret:Gavel/apps";
    let failure = Secrets::new(aws.clients.clone()).get(arn).await.unwrap_err();
    assert_eq!(failure.message, "the secret Gavel/apps is not set yet: run `gavel setup`");
}

#[tokio::test]
async fn a_token_is_reused_only_for_its_own_request_and_while_it_has_time_left() {
    // Each token lasts as many minutes as its repository's id.
    let aws = ScriptedAws::answering(|call| {
        let expires = SystemClock.now() + Duration::from_mins(call["mint"]["repository"]["id"].as_u64().unwrap());
        (200, json!({ "token": { "secret": "token", "expires": expires, "app_id": 1, "login": "gavel[bot]" } }))
    })
    .await;
    let tokens = LambdaTokens::new(aws.clients.clone(), "token-read");
    let request = |installation, id| TokenRequest {
        repository: Repository { installation, id, name: "owner/name".into() },
        persona: Persona::Gatekeeper,
        grant: Grant::Read,
    };
    let minted_for_two_uses = async |request| {
        tokens.token(&request).await.unwrap();
        tokens.token(&request).await.unwrap();
        aws.requests().await.len()
    };
    assert_eq!(minted_for_two_uses(request(1, 60)).await, 1);
    assert_eq!(minted_for_two_uses(request(2, 60)).await, 1);
    assert_eq!(minted_for_two_uses(request(1, 5)).await, 2);
    tokens.forget(&request(1, 60));
    assert_eq!(minted_for_two_uses(request(1, 60)).await, 1);
    assert_eq!(minted_for_two_uses(request(2, 60)).await, 0);
}

#[tokio::test]
async fn a_throttled_function_is_tried_three_times_and_a_refused_one_once() {
    let throttled = ScriptedAws::answering(|_| (429, json!({}))).await;
    let refused = ScriptedAws::answering(|_| (403, json!({}))).await;
    for (aws, status, tries) in [(throttled, 429, 3), (refused, 403, 1)] {
        let failure = LambdaTokens::new(aws.clients.clone(), "token-read").describe().await.unwrap_err();
        assert_eq!(failure.message, format!("lambda:InvokeFunction failed: HTTP {status}"));
        assert_eq!(aws.requests().await.len(), tries);
    }
}
