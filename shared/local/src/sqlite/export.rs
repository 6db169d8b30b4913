//! Reads a whole store without knowing what its records mean, so that it can be copied to another.

use gavel_pipeline::{Failure, Item, Key, Time};
use rusqlite::Row;

use super::store::{SqliteStore, item};

/// An item is at most 400 KB, so a page of them is small enough to hold in memory.
const PAGE: i64 = 64;

pub struct Counter {
    pub key: Key,
    pub total: i64,
    pub expires: Time,
}

impl SqliteStore {
    /// Every item, a page at a time. Nothing may write to the store meanwhile.
    pub fn all_items(&self) -> impl Iterator<Item = Result<Vec<(Key, Item)>, Failure>> {
        let sql =
            "SELECT data, revision, expires, part, sort, rowid FROM items WHERE rowid > ?1 ORDER BY rowid LIMIT ?2";
        let mut last = 0;
        std::iter::from_fn(move || {
            let after = [last, PAGE];
            let read = |row: &Row| {
                last = row.get("rowid")?;
                Ok((key(row)?, item(row)?))
            };
            let page: Result<Vec<_>, _> = self.with(|db| db.prepare_cached(sql)?.query_map(after, read)?.collect());
            page.map(|page| (!page.is_empty()).then_some(page)).transpose()
        })
    }

    pub fn all_counters(&self) -> Result<Vec<Counter>, Failure> {
        let read = |row: &Row| {
            let expires = Time(row.get("expires").map(i64::cast_unsigned)?);
            Ok(Counter { key: key(row)?, total: row.get("total")?, expires })
        };
        self.with(|db| db.prepare("SELECT * FROM counters")?.query_map([], read)?.collect())
    }
}

fn key(row: &Row) -> rusqlite::Result<Key> {
    Ok(Key { partition: row.get("part")?, sort: row.get("sort")? })
}
