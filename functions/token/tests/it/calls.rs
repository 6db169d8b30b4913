use gavel_app::TokenFunction::{self, Read, Redeliver, Write};
use gavel_app::{Grant, Persona, Redelivery, TokenCall, TokenReply};
use gavel_fakes::github::Webhook;
use serde_json::json;

use crate::world::World;

#[tokio::test]
async fn a_deployment_answers_only_the_calls_of_its_grant() {
    let world = World::serving("acme");
    let mint = |grant| TokenCall::Mint(world.request("acme/shop", Persona::Reviewer, grant));
    let app_id = world.github.app(Persona::Gatekeeper).id;
    world.github.record_delivery(&Webhook { event: "issues".into(), guid: "a".into(), body: "{}".into(), app_id }, 500);
    let failed = world.minter.deliveries(None).await.unwrap().attempts[0].id;
    for (call, own) in [
        (mint(Grant::Read), Read),
        (mint(Grant::Write), Write),
        (TokenCall::Deliveries { cursor: None }, Redeliver),
        (TokenCall::Redeliver { id: failed }, Redeliver),
        (TokenCall::Describe, Redeliver),
    ] {
        for deployment in [Read, Write, Redeliver] {
            let calls = world.github.calls().len();
            let reply = world.minter.answer(deployment, &json!(call)).await.unwrap();
            let refused = matches!(reply, TokenReply::Failed { permanent: true, .. });
            let asked_github = world.github.calls().len() > calls;
            assert_eq!((refused, asked_github), (deployment != own, deployment == own), "{deployment:?} {call:?}");
        }
    }
    assert!("admin".parse::<TokenFunction>().is_err());
}

#[tokio::test]
async fn a_queue_event_fails_the_invocation() {
    let world = World::serving("acme");
    let event = json!({"Records": [{"body": json!(TokenCall::Mint(world.read("acme/shop"))).to_string()}]});
    assert!(world.minter.answer(Read, &event).await.unwrap_err().message.contains("no queue events"));
    assert!(world.github.calls().is_empty());
}

#[test]
fn the_sample_events_are_calls() {
    let call = |json| serde_json::from_str::<TokenCall>(json).unwrap();
    let grant = |json| if let TokenCall::Mint(request) = call(json) { Some(request.grant) } else { None };
    assert_eq!(grant(include_str!("../../../../events/token-read.json")), Some(Grant::Read));
    assert_eq!(grant(include_str!("../../../../events/token-write.json")), Some(Grant::Write));
    assert_eq!(call(include_str!("../../../../events/token-redeliver.json")), TokenCall::Deliveries { cursor: None });
}

#[tokio::test]
async fn a_description_tells_each_app_apart() {
    let world = World::with_two_apps();
    world.github.repository("acme/shop");
    world.github.repository("stranger/shop");
    world.github.delete_oldest_key(world.github.app(Persona::Reviewer).id);

    let described = world.minter.describe().await.unwrap();

    assert!(described[&Persona::Reviewer].as_ref().unwrap_err().contains("refused every key"));
    assert_eq!(described[&Persona::Secretary], described[&Persona::Gatekeeper]);
    let gatekeeper = described[&Persona::Gatekeeper].as_ref().unwrap();
    assert!(gatekeeper.hook_url.is_some() && gatekeeper.permissions["checks"] == "write");
    let [acme, stranger] = gatekeeper.installations.as_slice() else { panic!("{gatekeeper:?}") };
    assert_eq!((acme.repositories[0].name.as_str(), &acme.unusable), ("acme/shop", &None));
    assert!(stranger.repositories.is_empty() && stranger.unusable.is_some());
}
