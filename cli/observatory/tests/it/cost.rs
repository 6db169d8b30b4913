//! What watching a busy table costs, counted in reads.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use async_trait::async_trait;
use gavel_observatory::Board;
use gavel_pipeline::{Clock, Expect, Failure, Item, Key, Retention, RunId, Store, Table, Time, Written};
use gavel_records::{Progress, Run, Target};
use gavel_system_tests::{MemoryStore, World, high};

use crate::{SUM, newest};

/// Counts the items that are read, with an empty query as one, and allows no write.
struct Counted(Arc<MemoryStore>, AtomicUsize);

#[async_trait]
impl Store for Counted {
    async fn get(&self, key: &Key) -> Result<Option<Item>, Failure> {
        self.1.fetch_add(1, Relaxed);
        self.0.get(key).await
    }

    async fn list(&self, partition: &str, prefix: &str) -> Result<Vec<(String, Item)>, Failure> {
        let items = self.0.list(partition, prefix).await?;
        self.1.fetch_add(items.len().max(1), Relaxed);
        Ok(items)
    }

    async fn put(&self, _: &Key, _: Item, _: Expect) -> Result<Written, Failure> {
        panic!("the observatory wrote")
    }

    async fn delete(&self, _: &Key) -> Result<(), Failure> {
        panic!("the observatory deleted")
    }

    async fn add(&self, _: &Key, _: i64, _: i64, _: Time) -> Result<Option<i64>, Failure> {
        panic!("the observatory counted")
    }
}

#[tokio::test]
async fn three_thousand_blocked_runs_in_a_day_cost_a_few_dozen_reads_a_refresh() {
    let world = World::start();
    world.model.finds([high("src/sum.py", "return a - b")]);
    world.opens(SUM).await;
    let model = Run::load(&world.table, &newest(&world).await.id).await.unwrap();
    let progress = Progress::load(&world.table, &model.id).await.unwrap();
    let copy = async |number: u64| {
        world.clock.advance(Duration::from_secs(15));
        let target = Target::pull(&model.target.repository, number);
        let run = Run { id: RunId::of(&number), target, started: world.clock.now(), ..model.clone() };
        run.record(&world.table).await.unwrap();
        world.table.put(&Progress::key(&run.id), &progress, Retention::Record).await.unwrap();
        run.id
    };
    for number in 2..=3000 {
        copy(number).await;
    }

    let store = Arc::new(Counted(world.store.clone(), AtomicUsize::new(0)));
    let (mut board, table) = (Board::new(30), Table::new(store.clone(), world.clock.clone()));
    board.refresh(&table).await.unwrap();
    assert_eq!((board.snapshot().rows.len(), board.snapshot().unread, board.snapshot().cut), (150, 1850, true));
    while board.snapshot().unread > 0 {
        board.refresh(&table).await.unwrap();
    }
    for number in 3001..3020 {
        let latest = copy(number).await;
        store.1.store(0, Relaxed);
        board.refresh(&table).await.unwrap();
        let (reads, snapshot) = (store.1.load(Relaxed), board.snapshot());
        assert!(reads <= 70, "{reads} reads");
        assert_eq!((&snapshot.rows[0].id, snapshot.rows.len(), snapshot.cut), (&latest, 2000, true));
    }
}
