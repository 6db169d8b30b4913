//! GitHub never repeats a failed webhook by itself. This asks it to, a bounded number of times, further and further
//! apart. GitHub's own list of attempts is the only state.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use gavel_github::{App, HookDelivery};
use gavel_pipeline::{Failure, Time};

/// How long GitHub can still send a webhook again.
const WINDOW: Duration = Duration::from_hours(3 * 24);
/// The pause before each redelivery of one webhook. Together they outlast an outage of a day.
const PAUSE_MINUTES: [u64; 6] = [0, 5, 20, 60, 6 * 60, 24 * 60];
/// Within GitHub's limit of 80 writes a minute. The next call takes the rest.
const MAX_PER_CALL: usize = 50;

pub(crate) async fn lost(app: Arc<App>, now: Time) -> Result<usize, Failure> {
    let since = Time(now.0.saturating_sub(WINDOW.as_millis() as u64));
    let (mut sent, mut refusal) = (0, None);
    for id in due(&app.deliveries(since).await?, now) {
        match app.redeliver(id).await {
            Ok(()) => sent += 1,
            // One that GitHub won't send must not hold up the others.
            Err(failure) if failure.is_permanent() => {
                tracing::warn!(%failure, delivery = id, "not redelivered");
                refusal = Some(failure);
            }
            Err(failure) => return Err(failure),
        }
    }
    refusal.filter(|_| sent == 0).map_or(Ok(sent), Err)
}

/// The least tried first, and among those the oldest.
fn due(deliveries: &[HookDelivery], now: Time) -> Vec<u64> {
    let mut by_guid: BTreeMap<&str, Vec<&HookDelivery>> = BTreeMap::new();
    for delivery in deliveries {
        by_guid.entry(&delivery.guid).or_default().push(delivery);
    }
    let due = by_guid.values().filter(|attempts| !attempts.iter().any(|one| one.succeeded())).filter_map(|attempts| {
        // Without its first attempt, the webhook is older than the window.
        let first = attempts.iter().find(|attempt| !attempt.redelivery)?;
        let latest = attempts.iter().map(|attempt| attempt.delivered_at).max()?;
        let pause = Duration::from_mins(*PAUSE_MINUTES.get(attempts.len() - 1)?);
        (now.since(latest) >= pause).then_some((attempts.len(), first.delivered_at, first.id))
    });
    let mut due: Vec<_> = due.collect();
    due.sort_unstable();
    due.into_iter().take(MAX_PER_CALL).map(|(.., id)| id).collect()
}
