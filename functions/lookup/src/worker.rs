//! Every order is answered, with its results or with the reason why there are none, so no review waits for ever.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use gavel_pipeline::{Delivery, Envelope, Failure, Queue, Recovery, Stage, Table, Worker};
use gavel_records::{LookUpOrder, Run, Withheld};

use crate::Trees;

/// A review is better done without look-ups than late, so an outage is given only about half a minute.
const TRIES: u32 = 5;
const LONGEST_WAIT: Duration = Duration::from_mins(1);

pub struct Lookup {
    pub table: Table,
    pub queue: Arc<dyn Queue>,
    pub trees: Arc<dyn Trees>,
}

#[async_trait]
impl Worker for Lookup {
    fn stage(&self) -> Stage {
        Stage::Lookup
    }

    async fn work(&self, Delivery { envelope, receives }: &Delivery) -> Result<(), Failure> {
        let table = &self.table;
        let (run, withheld) = (Run::load(table, &envelope.run), Withheld::load(table, &envelope.run));
        let (run, withheld, order): (_, _, LookUpOrder) =
            tokio::try_join!(run, withheld, table.load(envelope.payload()?))?;
        if order.receipt(table).await?.is_none_or(|receipt| receipt.served.is_none()) {
            let served = match *receives {
                ..=TRIES => self.trees.serve(&run, withheld, order.batches.clone()).await,
                // The earlier tries may have killed this worker.
                _ => Err(Failure::retry(format!("the repository could not be read in {TRIES} tries"))),
            };
            match served {
                Ok(served) => order.record(table, &served).await?,
                Err(failure) if *receives < TRIES && may_pass(&failure) => return Err(failure),
                Err(failure) => return self.go_without(order, &failure).await,
            }
        }
        self.queue.send(&[order.reply]).await
    }

    async fn give_up(&self, envelope: &Envelope, failure: &Failure) -> Result<(), Failure> {
        self.go_without(self.table.load(envelope.payload()?).await?, failure).await
    }
}

impl Lookup {
    async fn go_without(&self, order: LookUpOrder, failure: &Failure) -> Result<(), Failure> {
        tracing::warn!(%failure, "a review goes on without look-ups");
        order.refuse(&self.table, failure).await?;
        self.queue.send(&[order.reply]).await
    }
}

fn may_pass(failure: &Failure) -> bool {
    match failure.recovery {
        Recovery::Retry(wait) => wait.is_none_or(|wait| wait <= LONGEST_WAIT),
        Recovery::Wait(wait) => wait <= LONGEST_WAIT,
        Recovery::Permanent => false,
    }
}
