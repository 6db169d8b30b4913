//! What a server does on a timer, as a stack does with EventBridge and DynamoDB's TTL, and what it does on request.

use std::sync::Arc;
use std::time::Duration;

use gavel_model::{Efforts, Model};
use gavel_pipeline::{Failure, Time};
use gavel_sweep::{Heartbeat, MAX_REDELIVERIES, REDELIVERY_WINDOW, Sweep, Swept};
use tokio::sync::Mutex;
use tokio::time::sleep;

use crate::Request;
use crate::request::Asked;
use crate::store::ServerStore;
use crate::trees::Repositories;

const BETWEEN_ROUNDS: Duration = Duration::from_mins(5);
/// After a failure, or while lost webhooks are left. GitHub's limit on writes is by the minute.
const BETWEEN_URGENT_ROUNDS: Duration = Duration::from_mins(1);
const POLL: Duration = Duration::from_millis(200);

pub(crate) struct Upkeep {
    pub store: Arc<ServerStore>,
    pub sweep: Sweep,
    /// Two sweeps at once would ask GitHub for each lost webhook twice.
    pub sweeping: Mutex<()>,
    pub repositories: Arc<Repositories>,
    pub model: Arc<dyn Model>,
    pub efforts: Efforts,
}

/// Says when a round is due. It goes by the wall clock, since timers stand still while a machine sleeps.
#[derive(Default)]
struct Timer {
    last_tick: Time,
    awake_since: Time,
    next_round: Time,
}

impl Timer {
    fn is_due(&mut self, now: Time) -> bool {
        // A start, a wake from sleep and a change of the clock all look like this.
        if now.0.abs_diff(self.last_tick.0) > BETWEEN_ROUNDS.as_millis() as u64 {
            (self.awake_since, self.next_round) = (now, now);
        }
        self.last_tick = now;
        now >= self.next_round
    }

    /// Runs that passed their deadline while the machine was off get some time to finish before they are held.
    fn may_check_runs(&self) -> bool {
        self.last_tick.since(self.awake_since) >= BETWEEN_ROUNDS
    }
}

impl Upkeep {
    pub async fn make_rounds(self: Arc<Self>) {
        let mut timer = Timer::default();
        loop {
            if timer.is_due(self.sweep.table.now()) {
                let pause = match self.round(timer.may_check_runs()).await {
                    Ok(swept) if swept.redelivered < MAX_REDELIVERIES => BETWEEN_ROUNDS,
                    Ok(_) => BETWEEN_URGENT_ROUNDS,
                    Err(failure) => {
                        tracing::warn!(%failure, "the sweep failed, and is tried again in a minute");
                        BETWEEN_URGENT_ROUNDS
                    }
                };
                timer.next_round = self.sweep.table.now() + pause;
            }
            sleep(POLL).await;
        }
    }

    pub async fn answer_requests(self: Arc<Self>) {
        loop {
            // Only a record that can't be read fails here, and then its sender stops waiting by itself.
            for asked in Asked::take_all(&self.sweep.table).await.unwrap_or_default() {
                tokio::spawn(self.clone().answer(asked));
            }
            sleep(POLL).await;
        }
    }

    async fn answer(self: Arc<Self>, asked: Asked) -> Result<(), Failure> {
        let answer = match &asked.request {
            Request::Probe(model) => {
                gavel_ask::probe(&*self.model, model, self.efforts, gavel_ask::PROBE_TIMEOUT).await
            }
            Request::Sweep => self.round(true).await.map(drop),
        };
        asked.answer(&self.sweep.table, answer).await
    }

    async fn round(&self, checks_runs: bool) -> Result<Swept, Failure> {
        let _alone = self.sweeping.lock().await;
        self.repositories.forget_unused();
        let sqlite = self.store.sqlite.clone();
        let erase = move || sqlite.delete_expired_dead_letters().and_then(|()| sqlite.erase_expired());
        if let Ok(Err(failure)) = tokio::task::spawn_blocking(erase).await {
            tracing::warn!(%failure, "expired data is not deleted yet");
        }
        let swept = match checks_runs {
            true => self.sweep.sweep().await?,
            false => Swept { redelivered: self.sweep.recover_webhooks().await?, ..Swept::default() },
        };
        self.report(&swept).await.map(|()| swept)
    }

    async fn report(&self, Swept { redelivered, restarted, overdue }: &Swept) -> Result<(), Failure> {
        let table = &self.sweep.table;
        if let Some(last) = Heartbeat::find(table).await?.filter(|last| table.now().since(last.at) > REDELIVERY_WINDOW)
        {
            let last = last.at;
            tracing::warn!(
                "GitHub keeps webhooks for three days, and the last sweep was at {last}: run `gavel backfill`"
            );
        }
        if *redelivered > 0 {
            tracing::info!("missed webhooks that GitHub will send again: {redelivered}");
        }
        if restarted + overdue > 0 {
            tracing::warn!("stalled runs that were restarted: {restarted}; overdue runs that were held: {overdue}");
        }
        Heartbeat::record(table, true).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_start_or_a_wake_brings_a_round_at_once_and_spares_overdue_runs_until_the_next() {
        let (mut timer, mut now) = (Timer::default(), Time(1 << 40));
        for _start_and_wake in 0..2 {
            assert!(timer.is_due(now) && !timer.may_check_runs());
            timer.next_round = now + BETWEEN_ROUNDS;
            for minute in 1..=5 {
                now = now + Duration::from_mins(1);
                assert_eq!((timer.is_due(now), timer.may_check_runs()), (minute == 5, minute == 5));
            }
            now = now + Duration::from_hours(8);
        }
    }
}
