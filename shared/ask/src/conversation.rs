//! Asks a model, has its look-ups served, and asks again, for any schema that has `look_ups`.
//!
//! No worker waits for a look-up. Each delivery rebuilds the conversation from the stored answers and results, and
//! makes at most one call. Each request starts with the one before it, so providers serve that part from their cache.

use std::time::Duration;

use gavel_ids::digest;
use gavel_model::{CacheLife, Request};
use gavel_pipeline::{Envelope, Failure, Step};
use gavel_records::{Attempt, Batch, LookUpOrder, Origin, Planned, Run, StoredTurn, Turn};
use gavel_verdict::{LookUp, MAX_LOOK_UPS, read_json, read_look_ups, without_look_ups};

use crate::served::{Allowance, follow_up};
use crate::{Asked, Asker};

const MAX_BATCHES: usize = 3;
/// Less room than this would show next to nothing.
const FEWEST_BYTES: usize = 500;
/// With more tasks than these in its run, a turn waits behind four rounds of calls or more, at the default concurrency.
const DEPLOYED_BACKLOG: usize = 20;
const LOCAL_BACKLOG: usize = 64;
/// A run that has taken this long is slow enough for a turn to outlive the cache.
const SLOW_RUN: Duration = Duration::from_mins(4);

pub struct Conversation<'a> {
    pub asker: &'a Asker,
    pub run: &'a Run,
    /// The envelope being worked on. It is sent again when look-ups have been served.
    pub envelope: &'a Envelope,
    pub models: &'a [String],
    pub opening: Request,
    /// The most that may be served. Zero takes `look_ups` out of the schema.
    pub bytes: usize,
    /// As for [`Asker::ask`].
    pub may_wait: bool,
}

pub struct Talk {
    pub turns: Vec<Turn>,
    pub end: Ending,
}

pub enum Ending {
    /// It may still ask for look-ups, though none was left.
    Answered(Box<Attempt>),
    Unaffordable(String),
    /// The last turn waits for its look-ups. Send this once the task's claim is free.
    Waiting(Envelope),
}

impl Conversation<'_> {
    pub async fn carry_on(&self) -> Result<Talk, Failure> {
        match self.resume().await? {
            (turns, Some(envelope)) => Ok(Talk { turns, end: Ending::Waiting(envelope) }),
            (turns, None) => self.ask(turns).await,
        }
    }

    /// The turns that are paid for already, and the envelope to send if the last one has not been served.
    pub async fn resume(&self) -> Result<(Vec<Turn>, Option<Envelope>), Failure> {
        let mut turns = Vec::new();
        while let Some(left) = self.left(&turns) {
            let Some(attempt) = self.stored(&self.request(&turns)).find().await? else { break };
            match LookUpOrder::place(&self.asker.table, self.envelope, vec![batch(&attempt, left)]).await? {
                Step::Done(mut served) => turns.push(Turn { attempt, served: served.pop() }),
                Step::HandOver(envelope) => {
                    turns.push(Turn { attempt, served: None });
                    return Ok((turns, Some(envelope)));
                }
            }
        }
        Ok((turns, None))
    }

    /// Makes the call that follows these turns, which have all been served.
    pub async fn ask(&self, mut turns: Vec<Turn>) -> Result<Talk, Failure> {
        let mut request = self.request(&turns);
        if self.left(&turns).is_some() && self.is_queue_slow().await? {
            request.cache_life = CacheLife::Hour;
        }
        let end = match (self.asker.ask(self.run, self.models, &request, self.may_wait).await?, self.left(&turns)) {
            (Asked::Unaffordable(why), _) => Ending::Unaffordable(why),
            (Asked::Answered(attempt), Some(left)) if !asked_for(&attempt).is_empty() => {
                self.stored(&request).record(&attempt).await?;
                let order = LookUpOrder { batches: vec![batch(&attempt, left)], reply: self.envelope.clone() };
                turns.push(Turn { attempt: *attempt, served: None });
                Ending::Waiting(order.envelope(&self.asker.table).await?)
            }
            (Asked::Answered(attempt), _) => Ending::Answered(attempt),
        };
        Ok(Talk { turns, end })
    }

    /// The request that follows these turns. Its system text and schema never vary, since either would void the cache.
    pub fn request(&self, turns: &[Turn]) -> Request {
        let mut request = self.opening.clone();
        if self.bytes == 0 {
            request.schema = request.schema.map(without_look_ups);
        }
        for (index, (turn, served)) in turns.iter().zip(Turn::served(turns)).enumerate() {
            request.cache_points.push(request.user.len());
            request.user += &follow_up(turn, served, asked_for(&turn.attempt).len(), self.left(&turns[..=index]));
        }
        // Writing to the cache costs extra, so the last call does not.
        if self.left(turns).is_some() {
            request.cache_points.push(request.user.len());
        }
        request
    }

    /// True if the next turn, which joins the back of the queue, is likely to start more than five minutes from now.
    async fn is_queue_slow(&self) -> Result<bool, Failure> {
        let table = &self.asker.table;
        let Some(planned) = Planned::find(table, &self.run.id).await? else { return Ok(false) };
        let backlog = if self.run.origin == Origin::Local { LOCAL_BACKLOG } else { DEPLOYED_BACKLOG };
        let was_slow = planned.tasks > backlog || table.now().since(planned.at) >= SLOW_RUN;
        Ok(was_slow && self.asker.is_under_review(self.run).await?)
    }

    /// `None` if the call after these turns may ask for nothing.
    fn left(&self, turns: &[Turn]) -> Option<Allowance> {
        let left = Allowance {
            batches: MAX_BATCHES.saturating_sub(turns.len()),
            look_ups: MAX_LOOK_UPS.saturating_sub(Turn::served(turns).map(|served| served.results.len()).sum()),
            bytes: self.bytes.saturating_sub(Turn::served(turns).map(|served| served.bytes).sum()),
        };
        let has_room = left.batches > 0 && left.look_ups > 0 && left.bytes >= FEWEST_BYTES;
        (has_room && Turn::unavailable(turns).is_none()).then_some(left)
    }

    fn stored(&self, Request { system, user, schema, effort, .. }: &Request) -> StoredTurn<'_> {
        StoredTurn::of(&self.asker.table, self.run, &digest(&(self.models, system, user, schema, effort)))
    }
}

/// An answer that is not whole asks for nothing. It is invalid, like any other such answer.
fn asked_for(attempt: &Attempt) -> Vec<Option<LookUp>> {
    let json = read_json(&attempt.text).ok().filter(|_| attempt.stopped.is_none());
    json.map(|json| read_look_ups(&json)).unwrap_or_default()
}

fn batch(attempt: &Attempt, left: Allowance) -> Batch {
    let mut look_ups = Vec::new();
    for look_up in asked_for(attempt).into_iter().flatten() {
        if look_ups.len() < left.look_ups && !look_ups.contains(&look_up) {
            look_ups.push(look_up);
        }
    }
    Batch { look_ups, bytes: left.bytes }
}
