//! Joins a run's answers into facts. The findings are sealed once; what people decide later only revises them.

mod brief;
mod join;
mod late;
mod people;
mod renew;
mod round;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use gavel_memory::enter_unfinished;
use gavel_pipeline::{Delivery, Envelope, Failure, Queue, Retention, Stage, Table, Worker};
use gavel_records::{Event, Halt, Origin, Plan, Planned, Progress, Published, Run, RunRulings, Sealed};
use gavel_verdict::{Ballot, Facts, Obstacle};

use crate::join::ShardAnswer;

/// Outlasts the function's time-out.
const CLAIM: Duration = Duration::from_secs(150);
const PUBLISH_TRIES: usize = 6;

pub struct Aggregate {
    pub table: Table,
    pub queue: Arc<dyn Queue>,
}

#[async_trait]
impl Worker for Aggregate {
    fn stage(&self) -> Stage {
        Stage::Aggregate
    }

    async fn work(&self, delivery: &Delivery) -> Result<(), Failure> {
        let (table, id) = (&self.table, &delivery.envelope.run);
        let run = Run::load(table, id).await?;
        if !gavel_migration::upgrade_run(table, &*self.queue, &run).await? {
            return Ok(());
        }
        let kept = Sealed::key(id);
        let sealed = match (run.is_live(table).await?, table.get(&kept).await?) {
            (false, sealed) => {
                if sealed.is_none_or(|sealed: Sealed| sealed.halted) {
                    enter_unfinished(table, &run).await?;
                }
                return late::announce_late_blockers(table, &*self.queue, &run).await;
            }
            (true, Some(sealed)) => sealed,
            (true, None) => {
                let (planned, halt) = (Planned::find(table, id).await?, Progress::load(table, id).await?.halt);
                if halt.is_none() && !join::all_answered(table, id, planned.as_ref()).await? {
                    return Ok(());
                }
                let has_disputes = halt.is_none() && planned.as_ref().is_some_and(|planned| planned.has_disputes);
                if has_disputes && table.get::<bool>(&RunRulings::reheard_key(id)).await?.is_none() {
                    return self.queue.send(&[RunRulings::rehearing(id)]).await;
                }
                let sealed = table.once(&Sealed::claim_key(id), CLAIM, self.seal(&run, planned, halt)).await?;
                table.put(&kept, &sealed, Retention::Record).await?;
                sealed
            }
        };
        self.publish(&run, &sealed).await?;
        if sealed.halted {
            enter_unfinished(table, &run).await?;
        }
        if sealed.halted || !run.is_live(table).await? {
            late::announce_late_blockers(table, &*self.queue, &run).await?;
        }
        if sealed.is_outdated {
            Event::replace_run(table, &*self.queue, &run).await?;
        }
        self.queue.send(&[Envelope::nudge(Stage::Decide, id)]).await?;
        renew::renew_records(table, &run).await
    }

    async fn give_up(&self, envelope: &Envelope, failure: &Failure) -> Result<(), Failure> {
        Progress::halt(&self.table, &*self.queue, &envelope.run, Halt::at(Stage::Aggregate, failure)).await
    }
}

impl Aggregate {
    async fn seal(&self, run: &Run, planned: Option<Planned>, halt: Option<Halt>) -> Result<Sealed, Failure> {
        let halted = halt.is_some();
        let cause = halt.map_or_else(|| "its answer is not on record".into(), |halt| halt.cause);
        let plan = match planned {
            Some(planned) => self.table.load(&planned.plan).await?,
            None => Plan::blocked_by(Obstacle::Failure(cause.clone())),
        };
        let (answers, cost) = join::answers(&self.table, &run.id, &plan, &cause).await?;
        if halted {
            enter_unfinished(&self.table, run).await?;
        }
        gavel_migration::upgrade_ledger(&self.table, run).await?;
        let round = round::close(&self.table, run, &plan, &answers).await?;
        let ballot = |ShardAnswer { ballot: id, reviewer, opinion, .. }| Ballot {
            id,
            reviewer,
            model: opinion.model,
            reply: opinion.reply,
        };
        let unserved = answers.iter().find_map(|one| one.opinion.without_look_ups.clone());
        let facts = Facts {
            intent: brief::intent(&self.table, &plan, &answers, round.taken_back).await?,
            without_look_ups: plan.without_look_ups.or(unserved),
            base_branch: run.base_branch.clone(),
            round: round.ledger.round(),
            last_unblocked: round.ledger.last_unblocked,
            parts: plan.parts,
            changed_lines: plan.changed_lines,
            intent_has_objected: round.ledger.intent_has_objected,
            had_serious_suggestion: round.ledger.had_serious_suggestion,
            ballots: answers.into_iter().map(ballot).collect(),
            findings: round.findings,
            obstacles: plan.obstacles,
            people: (run.origin != Origin::Local).then(Default::default),
            lapses: Vec::new(),
        };
        Ok(Sealed {
            facts: self.table.save(&facts, Retention::Record).await?,
            cost,
            same_heads: round.same_heads,
            halted,
            is_outdated: round.is_outdated,
        })
    }

    /// Ends only when the published facts agree with a read of the pull request that came after them.
    async fn publish(&self, run: &Run, sealed: &Sealed) -> Result<(), Failure> {
        let (table, key) = (&self.table, Progress::key(&run.id));
        let bare: Facts = table.load(&sealed.facts).await?;
        let mut saved = (bare.clone(), sealed.facts);
        for _ in 0..PUBLISH_TRIES {
            let (progress, seen) = table.read::<Progress>(&key).await?;
            let mut progress = progress.unwrap_or_default();
            let mut facts = people::apply(table, bare.clone(), run, &sealed.same_heads).await?;
            RunRulings::load(table, &run.id).await?.apply(&mut facts.findings);
            if facts != saved.0 {
                let stored = table.save(&facts, Retention::Record).await?;
                saved = (facts, stored);
            }
            if progress.facts.as_ref().is_some_and(|published| published.facts == saved.1) {
                return Ok(());
            }
            let revision = progress.facts.map_or(1, |published| published.revision + 1);
            progress.facts = Some(Published { revision, facts: saved.1, cost: sealed.cost, at: table.now() });
            table.swap(&key, seen, &progress, Retention::Record).await?;
        }
        Err(Failure::retry("the facts kept changing"))
    }
}
