//! The webhooks that never arrived. GitHub does not repeat one by itself, so this asks it to, a bounded number of
//! times, further and further apart.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use futures::future::try_join_all;
use gavel_app::{DeliveryAttempt, Redelivery};
use gavel_pipeline::{Failure, Key, Retention, Table, Time};
use serde::{Deserialize, Serialize};

/// How long GitHub can still send a webhook again.
pub const WINDOW: Duration = Duration::from_hours(3 * 24);
/// The pause before each redelivery of one webhook. Together they outlast an outage of a day.
const PAUSE_MINUTES: [u64; 6] = [0, 5, 20, 60, 6 * 60, 24 * 60];
/// Sweeps do not start exactly five minutes apart, and one that is a little early should not skip its turn.
const LEEWAY: Duration = Duration::from_mins(1);
/// Within GitHub's limit of 80 writes a minute. The next sweep takes the rest.
pub const MAX_REDELIVERIES: usize = 50;
const PARTITION: &str = "lost-webhooks";

#[derive(Clone, Serialize, Deserialize)]
struct LostWebhook {
    guid: String,
    /// The id of its first delivery attempt.
    id: u64,
    first_sent: Time,
    last_sent: Time,
    redeliveries: usize,
}

impl LostWebhook {
    fn key(&self) -> Key {
        Key::new(PARTITION, &self.guid)
    }

    fn is_due(&self, now: Time) -> bool {
        let pause = PAUSE_MINUTES.get(self.redeliveries);
        pause.is_some_and(|minutes| now.since(self.last_sent) + LEEWAY >= Duration::from_mins(*minutes))
    }
}

pub(crate) struct LostWebhooks<'a> {
    table: &'a Table,
    by_guid: HashMap<String, LostWebhook>,
    /// The list is read newest first, so a successful redelivery is seen before the original failure.
    arrived: HashSet<String>,
}

impl<'a> LostWebhooks<'a> {
    /// Loads the lost webhooks, and deletes those that are too old for GitHub to send again.
    pub async fn load(table: &'a Table) -> Result<Self, Failure> {
        let mut by_guid = HashMap::new();
        for lost in table.list::<LostWebhook>(PARTITION, "").await? {
            if table.now().since(lost.first_sent) < WINDOW {
                by_guid.insert(lost.guid.clone(), lost);
            } else {
                table.store.delete(&lost.key()).await?;
            }
        }
        Ok(Self { table, by_guid, arrived: HashSet::new() })
    }

    /// Stores what one page of GitHub's list shows to be lost, and forgets what it shows to have arrived.
    pub async fn record_page(&mut self, attempts: &[DeliveryAttempt]) -> Result<(), Failure> {
        let table = self.table;
        let (mut newly_lost, mut found) = (Vec::new(), Vec::new());
        for DeliveryAttempt { id, guid, at, is_first, succeeded } in attempts {
            let is_known = self.arrived.contains(guid) || self.by_guid.contains_key(guid);
            if *succeeded {
                self.arrived.insert(guid.clone());
                found.extend(self.by_guid.remove(guid).map(|lost| lost.key()));
            } else if *is_first && !is_known && table.now().since(*at) < WINDOW {
                let lost =
                    LostWebhook { guid: guid.clone(), id: *id, first_sent: *at, last_sent: *at, redeliveries: 0 };
                newly_lost.push((lost.key(), lost));
            }
        }
        try_join_all(newly_lost.iter().map(|(key, lost)| table.put(key, lost, Retention::Source))).await?;
        try_join_all(found.iter().map(|key| table.store.delete(key))).await?;
        self.by_guid.extend(newly_lost.into_iter().map(|(_, lost)| (lost.guid.clone(), lost)));
        Ok(())
    }

    /// Sends the least tried first, and among those the oldest. Returns how many were sent.
    pub async fn redeliver(self, github: &dyn Redelivery) -> Result<usize, Failure> {
        let now = self.table.now();
        let mut due: Vec<_> = self.by_guid.into_values().filter(|lost| lost.is_due(now)).collect();
        due.sort_unstable_by_key(|lost| (lost.redeliveries, lost.first_sent, lost.id));
        let (mut sent, mut refusal) = (0, None);
        for lost in due.into_iter().take(MAX_REDELIVERIES) {
            match github.redeliver(lost.id).await {
                Ok(()) => sent += 1,
                // A webhook that GitHub refuses to send uses up a try, so that it does not hold up the others.
                Err(failure) if failure.is_permanent() => {
                    tracing::warn!(%failure, delivery = lost.id, "not redelivered");
                    refusal = Some(failure);
                }
                Err(failure) => return Err(failure),
            }
            let tried = LostWebhook { last_sent: now, redeliveries: lost.redeliveries + 1, ..lost };
            self.table.put(&tried.key(), &tried, Retention::Source).await?;
        }
        refusal.filter(|_| sent == 0).map_or(Ok(sent), Err)
    }
}
