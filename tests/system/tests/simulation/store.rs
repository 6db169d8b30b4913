//! The store as the stages meet it: slow, failing, and for some tests stripped of a safeguard.

use std::sync::Arc;

use async_trait::async_trait;
use gavel_pipeline::{Expect, FORMAT_VERSION, Failure, Item, Key, Retention, Stage, Store, Table, Time, Written};
use gavel_system_tests::MemoryStore;
use gavel_verdict::Facts;
use serde_json::{Value, json};

use crate::chaos::{Chaos, Mishap, Port};
use crate::oracle::Oracle;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Safeguard {
    /// Without it, a claim that is held reads as free.
    Claim,
    /// Without it, nothing is kept of a write to GitHub that was begun.
    EffectRecord,
    /// Without it, nothing is kept of an answer that asked for look-ups.
    StoredTurn,
    /// Without it, `lookup` takes every order for one that is not served yet.
    FirstResults,
    /// Without it, `dispatch` now and then takes a dispute that was ruled on for one that failed.
    StoredRuling,
    /// Without it, `post` finds facts that agree with any `approve`.
    CheckInPost,
    /// The App is not sent `push`, even where a base moves with no other event.
    PushEvents,
}

pub struct ShakyStore {
    pub chaos: Arc<Chaos>,
    pub oracle: Arc<Oracle>,
    pub memory: Arc<MemoryStore>,
    pub without: Option<Safeguard>,
}

fn is_held(item: &Item) -> bool {
    item.data.starts_with(format!(r#"{{"version":{FORMAT_VERSION},"record":{{"held":"#).as_bytes())
}

fn edit(item: &mut Item, change: impl FnOnce(&mut Value)) {
    let mut stored: Value = serde_json::from_slice(&item.data).expect("a record is JSON");
    change(&mut stored["record"]);
    item.data = stored.to_string().into();
}

impl ShakyStore {
    async fn call<T>(
        &self,
        verb: &str,
        key: &Key,
        call: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let shaky = async {
            self.chaos.note(|| format!("{verb} {} {}", key.partition, key.sort));
            if self.chaos.strikes(Mishap::Failed(Port::Store)) || self.chaos.strikes(Mishap::Throttled(Port::Store)) {
                return Err(Failure::retry("the store is unavailable"));
            }
            let result = call.await;
            if verb != "get" && self.chaos.strikes(Mishap::LandedButFailed(Port::Store)) {
                return Err(Failure::retry("the store did not answer"));
            }
            result
        };
        self.chaos.around(Port::Store, shaky).await
    }

    fn is_running(&self, stage: Stage) -> bool {
        self.chaos.running().envelope.as_ref().is_some_and(|envelope| envelope.stage == stage)
    }

    /// Ends a claim or a lease under its holder, who is not told.
    pub fn maybe_expire_a_claim(&self) {
        if self.chaos.strikes(Mishap::ClaimExpired) {
            let mut items = self.memory.items();
            let held: Vec<_> = items.iter_mut().filter(|(_, item)| is_held(item)).collect();
            if let Some((key, item)) = fastrand::choice(held) {
                self.chaos.note(|| format!("expired {} {}", key.partition, key.sort));
                self.oracle.claim_expired(key);
                edit(item, |claim| claim["held"]["until"] = json!(self.chaos.now()));
            }
        }
    }

    async fn read(&self, key: &Key) -> Result<Option<Item>, Failure> {
        let Some(mut item) = self.memory.get(key).await? else { return Ok(None) };
        match self.without {
            Some(Safeguard::Claim) if is_held(&item) => edit(&mut item, |claim| *claim = json!("free")),
            Some(Safeguard::FirstResults) if key.sort.starts_with("look-ups#") && self.is_running(Stage::Lookup) => {
                edit(&mut item, |receipt| receipt["served"] = Value::Null);
            }
            Some(Safeguard::StoredRuling) if key.partition.starts_with("disputes#") => edit(&mut item, |dispute| {
                if dispute["state"]["ruled"].is_array() && fastrand::u8(0..4) == 0 {
                    dispute["state"] = json!({ "failed": "it is forgotten" });
                }
            }),
            Some(Safeguard::CheckInPost) if key.sort == "progress" && self.is_running(Stage::Post) => {
                let table = Table::new(self.memory.clone(), self.chaos.clock.clone());
                let harmless = table.save(&Facts::default(), Retention::Record).await?;
                edit(&mut item, |progress| {
                    if progress["decided"]["verdict"] == "approve" {
                        progress["facts"]["facts"] = json!(harmless);
                    }
                });
            }
            _ => {}
        }
        Ok(Some(item))
    }

    async fn write(&self, key: &Key, mut item: Item, expect: Expect) -> Result<Written, Failure> {
        let is_dropped = |safeguard, kind| self.without == Some(safeguard) && key.partition.starts_with(kind);
        if is_dropped(Safeguard::EffectRecord, "effect#") || is_dropped(Safeguard::StoredTurn, "turn#") {
            return Ok(Written::Yes);
        }
        if key.sort == "progress" && self.is_running(Stage::Decide) && self.chaos.strikes(Mishap::ForgedDecision) {
            edit(&mut item, |progress| {
                if let Some(verdict) = progress.pointer_mut("/decided/verdict") {
                    *verdict = json!("approve");
                }
            });
        }
        let written = self.memory.put(key, item, expect).await?;
        let conflicts = expect != Expect::Anything && self.chaos.strikes(Mishap::LandedButConflicted);
        Ok(if conflicts { Written::Conflict } else { written })
    }
}

#[async_trait]
impl Store for ShakyStore {
    async fn get(&self, key: &Key) -> Result<Option<Item>, Failure> {
        self.call("get", key, self.read(key)).await
    }

    async fn put(&self, key: &Key, item: Item, expect: Expect) -> Result<Written, Failure> {
        self.call("put", key, self.write(key, item, expect)).await
    }

    async fn delete(&self, key: &Key) -> Result<(), Failure> {
        self.call("delete", key, self.memory.delete(key)).await
    }

    async fn list(&self, partition: &str, prefix: &str) -> Result<Vec<(String, Item)>, Failure> {
        self.call("get", &Key::new(partition, prefix), self.memory.list(partition, prefix)).await
    }

    async fn add(&self, key: &Key, amount: i64, ceiling: i64, expires: Time) -> Result<Option<i64>, Failure> {
        self.call("add", key, self.memory.add(key, amount, ceiling, expires)).await
    }
}
