//! A deployment is upgraded while it works. What an earlier format left in the store and on the queues carries on.
//!
//! `GAVEL_STORE_FIXTURE=1` writes the fixture of the current format. Never rewrite one that has been released.

use std::path::PathBuf;

use gavel_pipeline::{Envelope, FORMAT_VERSION, Item, Key, Queue, Time};
use serde_json::{from_str, to_string};

use crate::scene::*;

/// Partition, sort key, revision, expiry, and the data in hex.
type Stored = (String, String, u64, Time, String);

fn fixture(version: u32) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/people/formats", &format!("{version}.jsonl")].iter().collect()
}

/// A waived pull request, an overridden one, and a blocked one whose push is still on the queue.
async fn before_the_upgrade() -> (World, [FakePull; 3]) {
    let world = team("");
    world.model.finds([high("a.rs", "drop_table();")]);
    let waived = world.opens([("a.rs", "drop_table();\n")]).await;
    ask(&world, &waived, "maintainer", "/gavel waive F1 intended").await;
    let overridden = held(&world).await;
    ask(&world, &overridden, "admin", "/gavel override read by hand").await;
    let pushed = blocked(&world).await;
    pushed.push([(CART, cart(BUG) + " \n")]);
    world.deliver_webhooks().await;
    (world, [waived, overridden, pushed])
}

/// The envelopes on the first line, then an item on each.
fn dump(world: &World) -> String {
    let envelopes: Vec<_> = world.queue.waiting().iter().map(|message| message.envelope.clone()).collect();
    let line = |(key, item): (&Key, &Item)| {
        to_string(&(&key.partition, &key.sort, item.revision, item.expires, hex::encode(&item.data)))
    };
    let lines = [to_string(&envelopes)].into_iter().chain(world.store.items().iter().map(line).collect::<Vec<_>>());
    lines.map(|line| line.expect("JSON") + "\n").collect()
}

async fn restore(world: &World, dumped: &str) {
    let (envelopes, items) = dumped.split_once('\n').expect("a first line");
    let items = items.lines().map(|line| {
        let (partition, sort, revision, expires, data): Stored = from_str(line).expect("an item");
        (Key::new(partition, sort), Item { data: hex::decode(data).expect("hex"), revision, expires })
    });
    *world.store.items() = items.collect();
    world.queue.waiting().clear();
    world.queue.send(&from_str::<Vec<Envelope>>(envelopes).expect("envelopes")).await.expect("a send");
}

#[tokio::test]
async fn every_format_keeps_its_blockers_waivers_overrides_audits_and_messages() {
    if std::env::var_os("GAVEL_STORE_FIXTURE").is_some() {
        std::fs::write(fixture(FORMAT_VERSION), dump(&before_the_upgrade().await.0)).unwrap();
    }
    for version in 1..=FORMAT_VERSION {
        let (world, [waived, overridden, pushed]) = before_the_upgrade().await;
        restore(&world, &std::fs::read_to_string(fixture(version)).unwrap()).await;

        waived.push_empty_commit();
        world.drain().await;

        assert_blocked(&pushed);
        assert_eq!((waived.conclusion(), findings(&waived)), ("success".into(), vec!["F1 waived".into()]));
        assert_says(&ask(&world, &overridden, "author", "/gavel explain").await, "overrode a hold");
        assert_eq!(audits(&world, &waived).await[0].act.why, "intended");
        assert_eq!(*world.queue.dead_letters(), []);
    }
}

#[tokio::test]
async fn an_override_stored_without_a_merge_base_ends_when_its_base_is_rewound() {
    let (world, [_, overridden, _]) = before_the_upgrade().await;
    restore(&world, &std::fs::read_to_string(fixture(1)).unwrap()).await;

    // Every world's first commit is the same, and comes before the policy.
    world.repo.set_branch("main", &World::start().repo.tip("main"));
    world.drain().await;

    assert_waits_for(&overridden, &["pull_approval"]);
}
