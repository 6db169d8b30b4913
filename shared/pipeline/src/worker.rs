//! What happens to one message, in Lambda, in the CLI and in the simulation alike.

use std::time::Duration;

use async_trait::async_trait;
use tracing::Instrument;

use crate::{Envelope, FORMAT_VERSION, Failure, Queue, Recovery, Stage};

/// The limit is high because each wait uses up a receive. A queue's own redrive count must be higher.
pub const MAX_RECEIVES: u32 = 100;
const LONGEST_BACKOFF: Duration = Duration::from_mins(5);
const PROMPT_RECEIVES: u32 = 3;

pub struct Delivery {
    pub envelope: Envelope,
    /// How often the message has been received, including this time.
    pub receives: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disposition {
    Done,
    /// Leave the message on its queue, hidden for this long.
    Again(Duration),
}

/// When a retryable failure becomes permanent.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    pub receives: u32,
    pub longest_wait: Duration,
}

impl Patience {
    /// SQS hides a message for 12 hours at most.
    pub const DEPLOYED: Patience = Patience { receives: MAX_RECEIVES, longest_wait: Duration::from_hours(11) };
    pub const INTERACTIVE: Patience = Patience { receives: 4, longest_wait: Duration::from_mins(1) };
}

#[async_trait]
pub trait Worker: Send + Sync {
    fn stage(&self) -> Stage;

    /// Does the work, records it, and sends the next envelopes. Safe to repeat.
    async fn work(&self, delivery: &Delivery) -> Result<(), Failure>;

    /// Lets people see that the task will be tried again after `wait`.
    async fn announce_retry(&self, _envelope: &Envelope, _wait: Duration, _failure: &Failure) -> Result<(), Failure> {
        Ok(())
    }

    /// Records a permanent failure, so that it shows as a hold.
    async fn give_up(&self, envelope: &Envelope, failure: &Failure) -> Result<(), Failure>;
}

pub async fn deliver(worker: &dyn Worker, queue: &dyn Queue, delivery: &Delivery, patience: Patience) -> Disposition {
    let Envelope { run, task, stage, .. } = &delivery.envelope;
    let span = tracing::info_span!("task", %stage, %run, %task, receives = delivery.receives);
    async {
        let failure = match attempt(worker, delivery, patience).await {
            Ok(disposition) => return disposition,
            Err(failure) => failure,
        };
        tracing::error!(%failure, "failed for good");
        match abandon(worker, queue, &delivery.envelope, &failure).await {
            Ok(()) => Disposition::Done,
            Err(failure) => {
                tracing::error!(%failure, "the failure could not be recorded yet");
                Disposition::Again(backoff(delivery.receives))
            }
        }
    }
    .instrument(span)
    .await
}

async fn attempt(worker: &dyn Worker, delivery: &Delivery, patience: Patience) -> Result<Disposition, Failure> {
    let envelope = &delivery.envelope;
    if !is_for(worker, envelope) {
        let (stage, version) = (envelope.stage, envelope.version);
        return Err(Failure::permanent(format!(
            "{} refuses an envelope for {stage}, format {version}",
            worker.stage()
        )));
    }
    // A task is normally given up at the limit. It passes the limit only if it kills its worker every time.
    if delivery.receives > patience.receives {
        return Err(Failure::permanent(format!("{} did not finish in {} tries", worker.stage(), patience.receives)));
    }
    let Err(failure) = worker.work(delivery).await else {
        tracing::info!("done");
        return Ok(Disposition::Done);
    };
    let wait = match failure.recovery {
        Recovery::Permanent => return Err(failure),
        Recovery::Wait(wait) => {
            return Ok(Disposition::Again(wait.max(contention_backoff(delivery.receives)).min(patience.longest_wait)));
        }
        Recovery::Retry(Some(asked)) if delivery.receives == 1 => asked,
        // Tasks that were all asked for the same short wait return together, and must be spread out.
        Recovery::Retry(asked) => asked.unwrap_or_default().max(backoff(delivery.receives)),
    };
    if delivery.receives >= patience.receives {
        return Err(Failure::permanent(format!("{failure} (tried {} times)", delivery.receives)));
    }
    if wait > patience.longest_wait {
        return Err(Failure::permanent(format!("{failure} (asked to wait {} seconds)", wait.as_secs())));
    }
    tracing::warn!(%failure, seconds = wait.as_secs(), "will retry");
    if let Err(failure) = worker.announce_retry(envelope, wait, &failure).await {
        tracing::warn!(%failure, "the wait could not be shown");
    }
    Ok(Disposition::Again(wait))
}

async fn abandon(
    worker: &dyn Worker,
    queue: &dyn Queue,
    envelope: &Envelope,
    failure: &Failure,
) -> Result<(), Failure> {
    if is_for(worker, envelope) {
        match worker.give_up(envelope, failure).await {
            Err(unrecorded) if unrecorded.is_permanent() => tracing::error!(%unrecorded, "there is nowhere to show it"),
            recorded => recorded?,
        }
    }
    queue.dead_letter(envelope).await
}

fn is_for(worker: &dyn Worker, envelope: &Envelope) -> bool {
    envelope.stage == worker.stage() && envelope.version <= FORMAT_VERSION
}

/// Hundreds of messages can wait for one lease. They back off, or some would run out of receives before their turn.
fn contention_backoff(receives: u32) -> Duration {
    if receives <= PROMPT_RECEIVES { Duration::ZERO } else { backoff((receives - PROMPT_RECEIVES).min(6)) }
}

/// Doubles from two seconds, and is jittered so that tasks that failed together don't return together.
fn backoff(receives: u32) -> Duration {
    let ceiling = Duration::from_secs(1 << receives.clamp(1, 16)).min(LONGEST_BACKOFF);
    ceiling.mul_f64(0.5 + fastrand::f64() / 2.0)
}
