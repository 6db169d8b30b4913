//! The queue port. Delivery is at least once, in any order.

use async_trait::async_trait;

use crate::{Envelope, Failure, Stage};

/// A message that a stage gave up on.
#[derive(Clone, Debug)]
pub struct DeadLetter {
    /// The stage whose dead-letter queue holds it.
    pub stage: Stage,
    /// `None` if the message is not an envelope.
    pub envelope: Option<Envelope>,
    /// Names it to the queue that it came from.
    pub receipt: String,
}

#[async_trait]
pub trait Queue: Send + Sync {
    /// Sends each envelope to its stage's queue. After a failure some may have been sent.
    async fn send(&self, envelopes: &[Envelope]) -> Result<(), Failure>;

    /// Puts an envelope that failed for good on its stage's dead-letter queue.
    async fn dead_letter(&self, envelope: &Envelope) -> Result<(), Failure>;
}
