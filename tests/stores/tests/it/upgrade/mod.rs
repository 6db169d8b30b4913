//! A deployment is upgraded while it works. What an earlier format left in the store and on the queues carries on.
//!
//! `GAVEL_STORE_FIXTURE=1` writes the fixture of the current format. Never rewrite one that has been released.

#[expect(dead_code, unused_imports, reason = "it serves all the tests of people")]
#[path = "../../../../system/tests/people/scene.rs"]
mod scene;
mod week;

use std::path::PathBuf;
use std::sync::Arc;

use gavel_pipeline::{Envelope, Expect, FORMAT_VERSION, Item, Key, Queue, Store, Table, Time};
use serde_json::{from_str, to_string};

use self::scene::*;
use self::week::{Week, faulty, week};
use crate::stores::{dynamodb_connections, sqlite_connections};

/// Partition, sort key, revision, expiry, and the data in hex.
type Stored = (String, String, u64, Time, String);

fn fixture(name: impl std::fmt::Display) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/it/upgrade/formats", &format!("{name}.jsonl")].iter().collect()
}

/// What the first release's fixture has: a waived pull request, an overridden one, and a blocked one whose push is still on the queue.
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

/// The world goes on with an empty store, filled from the fixture.
async fn restore(world: &mut World, store: Arc<dyn Store>, name: impl std::fmt::Display) {
    let dumped = std::fs::read_to_string(fixture(name)).expect("a fixture");
    let (envelopes, items) = dumped.split_once('\n').expect("a first line");
    for line in items.lines() {
        let (partition, sort, revision, expires, data): Stored = from_str(line).expect("an item");
        let item = Item { data: hex::decode(data).expect("hex"), revision, expires };
        let _new = store.put(&Key::new(partition, sort), item, Expect::Anything).await.expect("a write");
    }
    world.table = Table::new(store, world.clock.clone());
    let (table, queue, model) = (world.table.clone(), world.queue.clone(), world.model.clone());
    world.stages = Stages::new(Ports { table, queue, github: world.github.client(), model }, default_settings());
    world.queue.waiting().clear();
    world.queue.send(&from_str::<Vec<Envelope>>(envelopes).expect("envelopes")).await.expect("a send");
}

async fn a_week_carries_on(store: Arc<dyn Store>, version: u32) {
    let Week { mut world, half_fixed, withdrawn, lost_appeal, breaks_caller, answered, unasked, in_dispute } =
        week().await;
    restore(&mut world, store, version).await;
    // From here on the reviewer says nothing of what was found before.
    world.model.finds([medium(&week::path("unasked"), &week::fault("unasked"))]);
    world.drain().await;
    let expected = [
        (&half_fixed, &["F2 blocking", "F1 fixed"][..]),
        (&withdrawn, &["F1 withdrawn"]),
        (&lost_appeal, &["F1 blocking"]),
        (&breaks_caller, &["F1 blocking"]),
        (&answered, &["F1 blocking"]),
        (&unasked, &["F1 blocking"]),
        (&in_dispute, &["F1 withdrawn"]),
    ];
    assert_eq!(findings(&in_dispute), ["F1 withdrawn"], "format {version}");
    assert_eq!([findings(&answered), findings(&unasked)], [["F1 blocking"]; 2]);
    world.model.take_reviews();
    for (index, (pull, statuses)) in expected.into_iter().enumerate() {
        pull.push_empty_commit();
        world.drain().await;
        assert_eq!(findings(pull), statuses, "#{} of format {version}", pull.number);
        world.pushes(pull, [("src/more.rs", format!("step({index});\n"))]).await;
        assert_eq!(findings(pull), statuses, "#{} of format {version}, after an edit", pull.number);
    }
    assert_says(&ask(&world, &lost_appeal, "author", "/gavel dispute F1 Again").await, "one ruling");
    assert_eq!(world.model.calls_for(Purpose::Appeal).len(), 0);

    world.model.finds([medium(&week::path("merged"), &week::fault("merged"))]);
    let backport =
        world.author.open_pull_with(NewPull { base: Some("release".into()), ..NewPull::default() }, [faulty("merged")]);
    let copy = world.repo.by("colleague").open_pull([faulty("lost")]);
    world.drain().await;
    assert!(backport.check("gavel/advisory").expect("a check").passes());
    assert_blocked(&copy);
    assert_eq!(*world.queue.dead_letters(), []);
}

#[tokio::test(flavor = "multi_thread")]
async fn every_format_keeps_each_findings_id_and_standing_on_sqlite() {
    if std::env::var_os("GAVEL_STORE_FIXTURE").is_some() {
        std::fs::write(fixture(FORMAT_VERSION), dump(&week().await.world)).unwrap();
    }
    for version in 1..=FORMAT_VERSION {
        let directory = tempfile::tempdir().unwrap();
        a_week_carries_on(sqlite_connections(directory.path())[0].store.clone(), version).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the AWS emulator at AWS_ENDPOINT_URL"]
async fn every_format_keeps_each_findings_id_and_standing_on_dynamodb() {
    for version in 1..=FORMAT_VERSION {
        a_week_carries_on(dynamodb_connections().await[0].store.clone(), version).await;
    }
}

#[tokio::test]
async fn the_first_release_keeps_its_blockers_waivers_overrides_audits_and_messages() {
    let (mut world, [waived, overridden, pushed]) = before_the_upgrade().await;
    restore(&mut world, Arc::new(MemoryStore::default()), "1-first-release").await;

    waived.push_empty_commit();
    world.drain().await;

    assert_blocked(&pushed);
    assert_eq!((waived.conclusion(), findings(&waived)), ("success".into(), vec!["F1 waived".into()]));
    assert_says(&ask(&world, &overridden, "author", "/gavel explain").await, "overrode a hold");
    assert_eq!(audits(&world, &waived).await[0].act.why, "intended");
    assert_eq!(*world.queue.dead_letters(), []);
}

#[tokio::test]
async fn an_override_stored_without_a_merge_base_ends_when_its_base_is_rewound() {
    let (mut world, [_, overridden, _]) = before_the_upgrade().await;
    restore(&mut world, Arc::new(MemoryStore::default()), "1-first-release").await;

    // Every world's first commit is the same, and comes before the policy.
    world.repo.set_branch("main", &World::start().repo.tip("main"));
    world.drain().await;

    assert_waits_for(&overridden, &["pull_approval"]);
}
