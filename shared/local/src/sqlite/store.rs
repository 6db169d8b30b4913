//! The store on one SQLite file, which only its owner can read and several processes may share.
//!
//! Every write is one statement, so each condition is atomic. A power cut may lose the writes since the last
//! [`SqliteStore::flush`], never the file.

use std::fs::{DirBuilder, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use gavel_pipeline::{Clock, Expect, Failure, Item, Key, Store, SystemClock, Time, Written};
use rusqlite::{Connection, OptionalExtension, Row, TransactionBehavior, params};
use tokio::sync::SetOnce;

use super::fault::{self, is_busy};

const SCHEMA_VERSION: i64 = 1;
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS items (
        part TEXT NOT NULL, sort TEXT NOT NULL, revision INTEGER NOT NULL, expires INTEGER NOT NULL,
        data BLOB NOT NULL, PRIMARY KEY (part, sort)
    );
    CREATE INDEX IF NOT EXISTS items_by_expiry ON items (expires);
    CREATE TABLE IF NOT EXISTS counters (
        part TEXT NOT NULL, sort TEXT NOT NULL, total INTEGER NOT NULL, expires INTEGER NOT NULL,
        PRIMARY KEY (part, sort)
    ) WITHOUT ROWID;";
const LOCK_WAIT: Duration = Duration::from_secs(10);

pub struct SqliteStore {
    connection: Mutex<Connection>,
    path: PathBuf,
    broken: SetOnce<Failure>,
}

impl SqliteStore {
    /// Creates the file and its directory if need be, and deletes what has expired.
    pub fn open(path: &Path) -> Result<Self, Failure> {
        create_private(path).map_err(|error| fault::of_file(path, error))?;
        Self::prepare(Connection::open(path), path)
    }

    pub fn in_memory() -> Result<Self, Failure> {
        Self::prepare(Connection::open_in_memory(), Path::new("memory"))
    }

    fn prepare(opened: rusqlite::Result<Connection>, path: &Path) -> Result<Self, Failure> {
        let failed = |error| fault::of_sqlite(path, error);
        let mut connection = opened.map_err(failed)?;
        connection.busy_timeout(LOCK_WAIT).map_err(failed)?;
        match connection.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(failed)? {
            0 => create_schema(&mut connection).map_err(failed)?,
            SCHEMA_VERSION => {}
            version => {
                return Err(Failure::permanent(format!(
                    "the store at {} has schema {version}; upgrade Gavel to read it",
                    path.display()
                )));
            }
        }
        tune(&connection).map_err(failed)?;
        let store = Self { connection: Mutex::new(connection), path: path.to_owned(), broken: SetOnce::new() };
        store.delete_expired().map(|()| store)
    }

    /// Waits until every write so far is on the disk. Other threads can use the store meanwhile.
    pub fn flush(&self) -> Result<(), Failure> {
        let mut log = self.path.clone().into_os_string();
        log.push("-wal");
        // SQLite holds no lock on its log, so closing this handle drops none.
        let flushed = OpenOptions::new().write(true).open(log).and_then(|log| log.sync_data());
        flushed.map_err(|error| fault::of_file(&self.path, error))
    }

    /// Deletes what has expired, and then empties the log, which holds older copies of what was deleted.
    pub fn erase_expired(&self) -> Result<(), Failure> {
        self.delete_expired()?;
        self.with(|db| db.pragma_update(None, "wal_checkpoint", "TRUNCATE"))
    }

    /// Works in batches, so that no other user of the store waits long.
    fn delete_expired(&self) -> Result<(), Failure> {
        let now = [millis(SystemClock.now())];
        let batch = "DELETE FROM items WHERE rowid IN (SELECT rowid FROM items WHERE expires <= ?1 LIMIT 200)";
        while self.with(|db| db.execute(batch, now))? > 0 {}
        self.with(|db| db.execute("DELETE FROM counters WHERE expires <= ?1", now).map(drop))
    }

    pub(super) fn with<T>(&self, statement: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, Failure> {
        statement(&self.connection.lock().unwrap_or_else(PoisonError::into_inner)).map_err(|error| {
            let failure = fault::of_sqlite(&self.path, error);
            if failure.is_permanent() {
                let _first_stands = self.broken.set(failure.clone());
            }
            failure
        })
    }
}

/// Moves the log into the file, so that the file is whole even while another process has it open.
impl Drop for SqliteStore {
    fn drop(&mut self) {
        // What can't be moved stays in the log, where the next process finds it.
        let _ = self.with(|db| db.pragma_update(None, "wal_checkpoint", "FULL"));
    }
}

#[async_trait]
impl Store for SqliteStore {
    async fn get(&self, key: &Key) -> Result<Option<Item>, Failure> {
        let sql = "SELECT data, revision, expires FROM items WHERE part = ?1 AND sort = ?2";
        self.with(|db| db.prepare_cached(sql)?.query_row([&key.partition, &key.sort], item).optional())
    }

    async fn put(&self, key: &Key, item: Item, expect: Expect) -> Result<Written, Failure> {
        let row = params![key.partition, key.sort, item.revision.cast_signed(), millis(item.expires), item.data];
        let changed = self.with(|db| match expect {
            Expect::Anything => db.prepare_cached("REPLACE INTO items VALUES (?1, ?2, ?3, ?4, ?5)")?.execute(row),
            Expect::Absent => {
                db.prepare_cached("INSERT INTO items VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO NOTHING")?.execute(row)
            }
            Expect::Revision(seen) => {
                let sql = "UPDATE items SET revision = ?3, expires = ?4, data = ?5
                           WHERE part = ?1 AND sort = ?2 AND revision = ?6";
                db.prepare_cached(sql)?.execute([row, params![seen.cast_signed()]].concat().as_slice())
            }
        })?;
        Ok(if changed == 0 { Written::Conflict } else { Written::Yes })
    }

    async fn delete(&self, key: &Key) -> Result<(), Failure> {
        let sql = "DELETE FROM items WHERE part = ?1 AND sort = ?2";
        self.with(|db| db.prepare_cached(sql)?.execute([&key.partition, &key.sort]).map(drop))
    }

    async fn list(&self, partition: &str, prefix: &str) -> Result<Vec<(String, Item)>, Failure> {
        // Text compares by bytes and UTF-8 never holds 0xFF, so the range is exactly the keys with this prefix.
        let sql = "SELECT data, revision, expires, sort FROM items
                   WHERE part = ?1 AND sort >= ?2 AND sort < ?2 || CAST(x'FF' AS TEXT) ORDER BY sort";
        self.with(|db| {
            db.prepare_cached(sql)?.query_map([partition, prefix], |row| Ok((row.get(3)?, item(row)?)))?.collect()
        })
    }

    async fn add(&self, key: &Key, amount: i64, ceiling: i64, expires: Time) -> Result<Option<i64>, Failure> {
        let sql = "INSERT INTO counters
                   SELECT ?1, ?2, total, ?5
                   FROM (SELECT ?3 + coalesce((SELECT total FROM counters WHERE part = ?1 AND sort = ?2), 0) AS total)
                   WHERE total <= ?4
                   ON CONFLICT DO UPDATE SET total = excluded.total, expires = excluded.expires
                   RETURNING total";
        let values = params![key.partition, key.sort, amount, ceiling, millis(expires)];
        // Reading past the one row is what commits the statement and reports a commit that fails.
        self.with(|db| db.prepare_cached(sql)?.query_one(values, |row| row.get(0)).optional())
    }

    async fn broken(&self) -> Failure {
        self.broken.wait().await.clone()
    }
}

pub(super) fn item(row: &Row) -> rusqlite::Result<Item> {
    let unsigned = |column| row.get(column).map(i64::cast_unsigned);
    Ok(Item { data: row.get(0)?, revision: unsigned(1_usize)?, expires: Time(unsigned(2)?) })
}

pub(super) fn millis(time: Time) -> i64 {
    i64::try_from(time.0).unwrap_or(i64::MAX)
}

/// SQLite gives its log and index the permissions of this file.
fn create_private(path: &Path) -> io::Result<()> {
    let (mut directory, mut file) = (DirBuilder::new(), OpenOptions::new());
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        directory.mode(0o700);
        file.mode(0o600);
    }
    path.parent().map_or(Ok(()), |parent| directory.recursive(true).create(parent))?;
    // Never open a file that exists: closing it would drop the locks that SQLite holds on it in this process.
    match file.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

fn create_schema(connection: &mut Connection) -> rusqlite::Result<()> {
    // The file holds no data yet, so there is no need to wait for the disk.
    connection.pragma_update(None, "synchronous", "OFF")?;
    // When two processes switch to WAL at once, SQLite refuses one without waiting for the lock.
    let started = Instant::now();
    while let Err(error) = connection.pragma_update(None, "journal_mode", "WAL") {
        if !is_busy(&error) || started.elapsed() > LOCK_WAIT {
            return Err(error);
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    transaction.execute_batch(SCHEMA)?;
    transaction.pragma_update(None, "user_version", SCHEMA_VERSION)?;
    transaction.commit()
}

/// Only a checkpoint waits for the disk, and one comes with each megabyte of log and at the end.
fn tune(connection: &Connection) -> rusqlite::Result<()> {
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    connection.pragma_update(None, "wal_autocheckpoint", 256)?;
    // Without this, deleted source text stays in the file until its page is used again.
    connection.pragma_update(None, "secure_delete", "ON")?;
    connection.pragma_update(None, "journal_size_limit", 2 << 20)
}
