//! One suite for both stores, so that what the CLI shows holds for the deployment too.

use std::sync::Arc;
use std::time::Duration;

use aws_sdk_dynamodb::types::{AttributeDefinition, BillingMode, KeySchemaElement, KeyType, ScalarAttributeType};
use gavel_aws::{Clients, DynamoStore};
use gavel_local::SqliteStore;
use gavel_pipeline::{Claim, Clock, Expect, Item, Key, Recovery, Retention, Store, SystemClock, Table, Time, Written};
use tokio::task::JoinSet;

const RACERS: usize = 16;
const CLAIM_SPAN: Duration = Duration::from_mins(1);

macro_rules! on_both_stores {
    ($($case:ident),* $(,)?) => {
        mod sqlite {
            $(#[tokio::test(flavor = "multi_thread")]
            async fn $case() {
                let directory = tempfile::tempdir().unwrap();
                super::$case(super::sqlite_connections(directory.path())).await;
            })*
        }

        mod dynamodb {
            $(#[tokio::test(flavor = "multi_thread")]
            #[ignore = "needs the AWS emulator at AWS_ENDPOINT_URL"]
            async fn $case() {
                super::$case(super::dynamodb_connections().await).await;
            })*
        }
    };
}

on_both_stores!(
    a_write_lands_only_when_its_condition_holds,
    one_racer_wins_a_claim,
    racing_counters_never_pass_their_ceiling,
    a_counter_starts_at_zero_and_is_not_an_item,
    a_list_has_exactly_its_prefix_in_byte_order,
    a_list_runs_past_one_page,
    an_expired_record_is_absent_and_can_be_written_again,
    an_expired_claim_passes_on_and_its_holder_is_refused,
    a_5_mb_payload_comes_back_whole,
    a_missing_or_altered_chunk_is_refused_by_name,
);

/// Separate connections to one empty store, as separate processes would have.
type Connections = [Table; 2];

fn connected(store: impl Store + 'static) -> Table {
    Table::new(Arc::new(store), Arc::new(SystemClock))
}

pub fn sqlite_connections(directory: &std::path::Path) -> Connections {
    [(); 2].map(|()| connected(SqliteStore::open(&directory.join("gavel.db")).expect("a new store")))
}

pub async fn dynamodb_connections() -> Connections {
    let clients = Clients::from_env().expect("the emulator's variables");
    let on_loopback = clients.config().endpoint_url().is_some_and(|url| url.starts_with("http://127.0.0.1:"));
    assert!(on_loopback, "AWS_ENDPOINT_URL must name an emulator on 127.0.0.1");
    let name = format!("stores-{}", fastrand::u64(..));
    let mut create = aws_sdk_dynamodb::Client::new(clients.config()).create_table().table_name(&name);
    for (key, role) in [("pk", KeyType::Hash), ("sk", KeyType::Range)] {
        let definition = AttributeDefinition::builder().attribute_name(key).attribute_type(ScalarAttributeType::S);
        create = create
            .attribute_definitions(definition.build().expect("a definition"))
            .key_schema(KeySchemaElement::builder().attribute_name(key).key_type(role).build().expect("a key"));
    }
    create.billing_mode(BillingMode::PayPerRequest).send().await.expect("a new table");
    [(); 2].map(|()| connected(DynamoStore::new(clients.clone(), &name)))
}

struct Ahead(Duration);

impl Clock for Ahead {
    fn now(&self) -> Time {
        SystemClock.now() + self.0
    }
}

fn later(table: &Table, span: Duration) -> Table {
    Table::new(table.store.clone(), Arc::new(Ahead(span)))
}

/// A whole second, far enough off that no store deletes the item.
const EXPIRES: Time = Time(9_000_000_000_000);

fn item(data: &[u8], revision: u64) -> Item {
    Item { data: data.to_vec(), revision, expires: EXPIRES }
}

async fn put(table: &Table, key: &Key, item: Item, expect: Expect) -> Written {
    table.store.put(key, item, expect).await.expect("a write")
}

async fn get(table: &Table, key: &Key) -> Option<Item> {
    table.store.get(key).await.expect("a read")
}

async fn listed(table: &Table, partition: &str, prefix: &str) -> Vec<String> {
    table.store.list(partition, prefix).await.expect("a list").into_iter().map(|(sort, _)| sort).collect()
}

async fn race<F>(tables: &Connections, racer: impl Fn(Table) -> F) -> Vec<F::Output>
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    tables.iter().cycle().take(RACERS).cloned().map(racer).collect::<JoinSet<_>>().join_all().await
}

/// Text that barely compresses.
fn noise(bytes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(7);
    (0..bytes).map(|_| random.alphanumeric()).collect()
}

async fn a_write_lands_only_when_its_condition_holds([ours, theirs]: Connections) {
    let key = Key::new("run", "");
    assert_eq!(put(&ours, &key, item(b"early", 1), Expect::Revision(0)).await, Written::Conflict);
    assert_eq!(get(&theirs, &key).await, None);
    assert_eq!(put(&ours, &key, item(b"first\0\xff", 1), Expect::Absent).await, Written::Yes);
    assert_eq!(put(&theirs, &key, item(b"second", 1), Expect::Absent).await, Written::Conflict);
    assert_eq!(put(&theirs, &key, item(b"second", 3), Expect::Revision(2)).await, Written::Conflict);
    assert_eq!(get(&theirs, &key).await, Some(item(b"first\0\xff", 1)));
    assert_eq!(put(&theirs, &key, item(b"second", 2), Expect::Revision(1)).await, Written::Yes);
    assert_eq!(put(&ours, &key, item(b"late", 2), Expect::Revision(1)).await, Written::Conflict);
    assert_eq!(put(&ours, &key, item(b"", u64::MAX), Expect::Anything).await, Written::Yes);
    assert_eq!(get(&theirs, &key).await, Some(item(b"", u64::MAX)));
    for table in [&ours, &theirs] {
        table.store.delete(&key).await.expect("a delete, even of nothing");
        assert_eq!(get(table, &key).await, None);
    }
}

async fn one_racer_wins_a_claim(tables: Connections) {
    let claims =
        race(&tables, |table| async move { table.claim::<()>(&Key::new("task", "1"), CLAIM_SPAN).await }).await;
    let won = claims.iter().filter(|claim| matches!(claim, Ok(Claim::Won(_)))).count();
    let failures = claims.iter().filter_map(|claim| claim.as_ref().err());
    let waiting = failures.filter(|failure| matches!(failure.recovery, Recovery::Wait(_))).count();
    assert_eq!((won, waiting), (1, RACERS - 1));
}

async fn racing_counters_never_pass_their_ceiling(tables: Connections) {
    let spend = |table: Table| async move { table.store.add(&Key::new("budget", "day"), 10, 55, EXPIRES).await };
    let mut totals: Vec<i64> =
        race(&tables, spend).await.into_iter().filter_map(|total| total.expect("a sum")).collect();
    totals.sort_unstable();
    assert_eq!(totals, [10, 20, 30, 40, 50]);
}

async fn a_counter_starts_at_zero_and_is_not_an_item([table, _]: Connections) {
    let key = Key::new("budget", "day");
    let add = async |amount, ceiling| table.store.add(&key, amount, ceiling, EXPIRES).await.expect("a sum");
    assert_eq!(add(11, 10).await, None);
    assert_eq!(add(10, 10).await, Some(10));
    assert_eq!(add(1, 10).await, None);
    assert_eq!(add(-14, i64::MAX).await, Some(-4));
    assert_eq!(add(14, 10).await, Some(10));
    assert_eq!((get(&table, &key).await, listed(&table, "budget", "").await), (None, vec![]));
    assert_eq!(put(&table, &key, item(b"beside", 1), Expect::Absent).await, Written::Yes);
    assert_eq!(add(0, i64::MAX).await, Some(10));
}

async fn a_list_has_exactly_its_prefix_in_byte_order([table, _]: Connections) {
    let sorts = ["", "A_1", "a", "a%", "a_", "a_1", "a_é", "a_\u{10FFFF}z", "ab", "b"];
    for key in sorts.iter().rev().map(|sort| Key::new("run", *sort)).chain([Key::new("run2", "a_2")]) {
        assert_eq!(put(&table, &key, item(b"x", 1), Expect::Absent).await, Written::Yes);
    }
    assert_eq!(listed(&table, "run", "").await, sorts);
    assert_eq!(listed(&table, "run", "a_").await, sorts[4..8]);
    assert!(listed(&table, "ru", "").await.is_empty());
}

async fn a_list_runs_past_one_page([table, _]: Connections) {
    // DynamoDB's pages end at 1 MB.
    let rows: Vec<_> = (0..25).map(|index| (format!("{index:02}"), item(&vec![index; 100_000], 1))).collect();
    for (sort, row) in &rows {
        assert_eq!(put(&table, &Key::new("run", sort), row.clone(), Expect::Absent).await, Written::Yes);
    }
    let found = table.store.list("run", "").await.expect("a list");
    assert!(found == rows, "{} of {} rows", found.len(), rows.len());
}

async fn an_expired_record_is_absent_and_can_be_written_again([table, _]: Connections) {
    let (key, span, minute) = (Key::new("run", "note"), Retention::Source.span(), Duration::from_mins(1));
    table.first(&key, &1, Retention::Source).await.expect("a write");
    assert_eq!(later(&table, span - minute).get(&key).await.expect("a read"), Some(1));
    let expired = later(&table, span + minute);
    assert_eq!(expired.get::<u8>(&key).await.expect("a read"), None);
    assert!(expired.list::<u8>("run", "").await.expect("a list").is_empty());
    assert_eq!(expired.first(&key, &2, Retention::Source).await.expect("a write"), 2);
}

async fn an_expired_claim_passes_on_and_its_holder_is_refused([slow, next]: Connections) {
    let key = Key::new("task", "1");
    let Ok(Claim::Won(lease)) = slow.claim::<u8>(&key, CLAIM_SPAN).await else { panic!("the task was free") };
    assert_eq!(later(&next, CLAIM_SPAN * 2).once(&key, CLAIM_SPAN, async { Ok(2) }).await.expect("a result"), 2);
    assert!(lease.finish(&1).await.is_err());
    assert_eq!(slow.result(&key).await.expect("a read"), Some(2));
}

async fn a_5_mb_payload_comes_back_whole([writer, reader]: Connections) {
    let payload = noise(5 << 20);
    let reference = writer.save(&payload, Retention::Source).await.expect("a write");
    assert!(reference.chunks > 10, "{} chunks", reference.chunks);
    assert!(reader.load::<String>(&reference).await.expect("a read") == payload);
}

async fn a_missing_or_altered_chunk_is_refused_by_name([table, _]: Connections) {
    let reference = table.save(&noise(1 << 20), Retention::Source).await.expect("a write");
    let refusal = async || {
        let failure = table.load::<String>(&reference).await.map(drop).expect_err("a refusal");
        assert!(failure.is_permanent());
        failure.message
    };
    let (key, name) = (reference.chunk_key(1), format!("chunk 2 of {} of payload ", reference.chunks));
    let mut chunk = get(&table, &key).await.expect("a second chunk");
    chunk.data[1000] ^= 1;
    assert_eq!(put(&table, &key, chunk, Expect::Anything).await, Written::Yes);
    let message = refusal().await;
    assert!(message.starts_with(&name) && message.ends_with("is altered"), "{message}");
    table.store.delete(&key).await.expect("a delete");
    let message = refusal().await;
    assert!(message.starts_with(&name) && message.contains("is missing"), "{message}");
}
