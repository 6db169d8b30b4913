//! A server's queues and dead letters. They share the store's file, so a message never outlives what it refers to.

use std::path::Path;
use std::time::Duration;

use gavel_pipeline::{Clock, DeadLetter, Envelope, Failure, Stage, SystemClock, Time};
use rusqlite::{Row, params};

use super::store::{SqliteStore, millis};

/// Ids only grow, which is how the server finds the messages that are new to it.
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS messages (
        id INTEGER PRIMARY KEY AUTOINCREMENT, envelope TEXT NOT NULL, repository INTEGER NOT NULL,
        subject TEXT NOT NULL, due INTEGER NOT NULL, receives INTEGER NOT NULL
    );
    CREATE TABLE IF NOT EXISTS dead_letters (
        id INTEGER PRIMARY KEY AUTOINCREMENT, stage TEXT NOT NULL, envelope TEXT NOT NULL, expires INTEGER NOT NULL
    );";
const DEAD_LETTER_LIFE: Duration = Duration::from_hours(14 * 24);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    /// The store chooses it.
    pub id: i64,
    pub envelope: Envelope,
    /// GitHub's id of the repository that the work is for, or zero if that is unknown.
    pub repository: u64,
    /// For the log, such as `acme/widgets#7`.
    pub subject: String,
    pub due: Time,
    pub receives: u32,
}

impl SqliteStore {
    pub fn open_with_queues(path: &Path) -> Result<Self, Failure> {
        let store = Self::open(path)?;
        store.with(|db| db.execute_batch(SCHEMA)).map(|()| store)
    }

    /// Adds all of them or none.
    pub fn add_messages(&self, messages: &[Message]) -> Result<(), Failure> {
        self.with(|db| {
            let transaction = db.unchecked_transaction()?;
            for Message { envelope, repository, subject, due, receives, .. } in messages {
                let row = params![json(envelope), repository.cast_signed(), subject, millis(*due), receives];
                db.prepare_cached("INSERT INTO messages VALUES (NULL, ?1, ?2, ?3, ?4, ?5)")?.execute(row)?;
            }
            transaction.commit()
        })
    }

    /// Oldest first. A message that this release can't read is left where it is.
    pub fn messages_after(&self, id: i64) -> Result<Vec<Message>, Failure> {
        let sql = "SELECT * FROM messages WHERE id > ?1 ORDER BY id";
        self.with(|db| db.prepare_cached(sql)?.query_map([id], message)?.filter_map(Result::transpose).collect())
    }

    /// Stores when the message is due, and how often it has been received.
    pub fn update_message(&self, message: &Message) -> Result<(), Failure> {
        let sql = "UPDATE messages SET due = ?2, receives = ?3 WHERE id = ?1";
        let values = params![message.id, millis(message.due), message.receives];
        self.with(|db| db.prepare_cached(sql)?.execute(values).map(drop))
    }

    pub fn delete_message(&self, id: i64) -> Result<(), Failure> {
        self.with(|db| db.prepare_cached("DELETE FROM messages WHERE id = ?1")?.execute([id]).map(drop))
    }

    pub fn add_dead_letter(&self, envelope: &Envelope) -> Result<(), Failure> {
        let row = params![envelope.stage.name(), json(envelope), millis(SystemClock.now() + DEAD_LETTER_LIFE)];
        self.with(|db| db.execute("INSERT INTO dead_letters VALUES (NULL, ?1, ?2, ?3)", row).map(drop))
    }

    pub fn dead_letters(&self, stage: Stage) -> Result<Vec<DeadLetter>, Failure> {
        let sql = "SELECT * FROM dead_letters WHERE stage = ?1 ORDER BY id";
        let read = |row: &Row| {
            Ok(DeadLetter { stage, envelope: envelope(row)?, receipt: row.get::<_, i64>("id")?.to_string() })
        };
        self.with(|db| db.prepare(sql)?.query_map([stage.name()], read)?.collect())
    }

    pub fn delete_dead_letter(&self, letter: &DeadLetter) -> Result<(), Failure> {
        self.with(|db| db.execute("DELETE FROM dead_letters WHERE id = ?1", [&letter.receipt]).map(drop))
    }

    pub fn delete_expired_dead_letters(&self) -> Result<(), Failure> {
        let now = [millis(SystemClock.now())];
        self.with(|db| db.execute("DELETE FROM dead_letters WHERE expires <= ?1", now).map(drop))
    }
}

fn message(row: &Row) -> rusqlite::Result<Option<Message>> {
    let Some(envelope) = envelope(row)? else { return Ok(None) };
    Ok(Some(Message {
        id: row.get("id")?,
        envelope,
        repository: row.get("repository").map(i64::cast_unsigned)?,
        subject: row.get("subject")?,
        due: Time(row.get("due").map(i64::cast_unsigned)?),
        receives: row.get("receives")?,
    }))
}

fn envelope(row: &Row) -> rusqlite::Result<Option<Envelope>> {
    Ok(serde_json::from_str(&row.get::<_, String>("envelope")?).ok())
}

fn json(envelope: &Envelope) -> String {
    serde_json::to_string(envelope).expect("an envelope is plain data")
}
