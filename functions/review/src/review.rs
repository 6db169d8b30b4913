//! Gets one reviewer's answer about one shard, after any look-ups, and asks for one repair if that answer has faults.

use std::sync::Arc;
use std::time::Duration;

use gavel_ask::{Asked, Asker, Conversation, Ending, Talk, prompt, review_request};
use gavel_change::FileChange;
use gavel_ledger::served_files;
use gavel_model::Request;
use gavel_pipeline::{Delivery, Failure, PayloadRef, Queue, Retention, Step, Table, Time};
use gavel_records::{Answered, Attempt, CheckedFinding, Opinion, Received, Run, Task, Turn, Unrepaired};
use gavel_verdict::{Evidence, Reply, Severity};

use crate::opinion::{Read, Unchecked};
use crate::remember;

/// A task stops waiting for a fully reserved budget after this many deliveries.
const BUDGET_WAITS: u32 = 20;

pub struct Review {
    pub table: Table,
    pub queue: Arc<dyn Queue>,
    pub asker: Arc<Asker>,
    /// The time that all the model calls of one delivery have together.
    pub timeout: Duration,
}

impl Review {
    pub(crate) async fn answer(
        &self,
        run: &Run,
        task: &Task,
        delivery: &Delivery,
    ) -> Result<Step<PayloadRef>, Failure> {
        let (table, envelope) = (&self.table, &delivery.envelope);
        let conversation = Conversation {
            asker: &self.asker,
            run,
            envelope,
            models: &task.models,
            opening: review_request(task.system.clone(), prompt::review(task), task.effort, self.timeout),
            bytes: task.look_up_bytes,
            may_wait: delivery.receives < BUDGET_WAITS,
        };
        let deadline = table.now() + self.timeout;
        if let Some(received) = Received::find(table, &run.id, &envelope.task).await?
            && let Answered { turns, attempts, .. } = table.load(&received).await?
            && !attempts.is_empty()
        {
            return self.conclude(&conversation, task, turns, attempts, deadline).await.map(Step::Done);
        }
        let Talk { turns, end } = match conversation.resume().await? {
            (turns, Some(order)) => Talk { turns, end: Ending::Waiting(order) },
            (turns, None) => match Unrepaired::of(table, run, task, &turns).find().await? {
                Some(first) => Talk { turns, end: Ending::Answered(Box::new(first)) },
                None => conversation.ask(turns).await?,
            },
        };
        match end {
            Ending::Answered(first) => {
                self.conclude(&conversation, task, turns, vec![*first], deadline).await.map(Step::Done)
            }
            Ending::Unaffordable(why) => {
                let answered = self.unconcluded(run, task, turns, Reply::Unaffordable(why)).await?;
                table.save(&answered, Retention::Source).await.map(Step::Done)
            }
            // It is recorded now, so that its findings and its cost count even if the run ends here.
            Ending::Waiting(order) => {
                let answered = self.unconcluded(run, task, turns, Reply::unconcluded()).await?;
                Received::record(table, &run.id, &envelope.task, &answered).await.map(|_| Step::HandOver(order))
            }
        }
    }

    async fn conclude(
        &self,
        conversation: &Conversation<'_>,
        task: &Task,
        turns: Vec<Turn>,
        attempts: Vec<Attempt>,
        deadline: Time,
    ) -> Result<PayloadRef, Failure> {
        let (table, Conversation { run, envelope, .. }) = (&self.table, conversation);
        let unrepaired = Unrepaired::of(table, run, task, &turns);
        let last = self.read(run, task, &turns, &attempts[0]).await?;
        let mut read = self.read_turns(run, task, &turns).await?.into_iter().fold(last.clone(), Read::after);
        // A reviewer that asks again after being told that no look-up is left has had its last call.
        let faults = match last.asks_for_look_ups() && !turns.is_empty() {
            true => Vec::new(),
            false => [last.faults(&run.policy), read.earlier_faults(&last)].concat(),
        };
        if let Some(second) = attempts.get(1) {
            read = read.repaired_by(self.read(run, task, &turns, second).await?);
        }
        let mut answered = Answered { opinion: read.opinion(task, &turns), turns, attempts };
        let needs_repair = !faults.is_empty() && answered.attempts.len() == 1;
        if needs_repair && answered.opinion.findings.iter().any(|finding| blocks_only_if_repaired(finding, run)) {
            answered.opinion.reply = Reply::Missing("it never repaired the evidence of a finding".into());
        }
        let mut stored = Received::record(table, &run.id, &envelope.task, &answered).await?;

        if needs_repair {
            unrepaired.record(&stored).await?;
            match self.repair(conversation, task, &answered, &faults, deadline).await {
                Ok(Asked::Answered(second)) => {
                    let repaired = read.repaired_by(self.read(run, task, &answered.turns, &second).await?);
                    answered.opinion = repaired.opinion(task, &answered.turns);
                    answered.attempts.push(*second);
                    stored = Received::record(table, &run.id, &envelope.task, &answered).await?;
                }
                // An answer that was never repaired is not remembered, so a later run can do better.
                Ok(Asked::Unaffordable(why)) => {
                    answered.opinion.reply = Reply::Unaffordable(why);
                    return table.save(&answered, Retention::Source).await;
                }
                // The first answer may have caused this, say by being too long to send back, so it is not reused.
                Err(failure) if failure.is_permanent() => return unrepaired.forget().await.and(Err(failure)),
                Err(failure) => return Err(failure),
            }
        }
        if !faults.is_empty() {
            unrepaired.forget().await?;
        }
        remember::remember(table, run, envelope, task, answered, stored).await
    }

    async fn repair(
        &self,
        conversation: &Conversation<'_>,
        task: &Task,
        answered: &Answered,
        faults: &[String],
        deadline: Time,
    ) -> Result<Asked, Failure> {
        let (run, first) = (conversation.run, &answered.attempts[0]);
        if !run.is_live(&self.table).await? {
            return Err(Failure::wait(Duration::from_secs(1), "the run was superseded"));
        }
        let timeout = deadline.since(self.table.now());
        if timeout < self.timeout / 2 {
            return Err(Failure::wait(Duration::from_secs(1), "the repair needs a delivery of its own"));
        }
        let mut request = Request { timeout, ..conversation.request(&answered.turns) };
        request.user += &prompt::repair(task, &first.text, faults);
        request.max_tokens *= if first.cut_off { 2 } else { 1 };
        self.asker.ask(run, &repair_order(&task.models, first), &request, conversation.may_wait).await
    }

    /// A conversation that has no final answer, with the findings that it has stated so far.
    async fn unconcluded(&self, run: &Run, task: &Task, turns: Vec<Turn>, reply: Reply) -> Result<Answered, Failure> {
        let opinion = match self.read_turns(run, task, &turns).await? {
            Some(read) => Opinion { reply, ..read.opinion(task, &turns) },
            None => Opinion::none(reply),
        };
        Ok(Answered { opinion, turns, attempts: Vec::new() })
    }

    /// All the answers that asked for look-ups, as one.
    async fn read_turns(&self, run: &Run, task: &Task, turns: &[Turn]) -> Result<Option<Read>, Failure> {
        let mut so_far = None;
        for turn in turns {
            let read = self.read(run, task, turns, &turn.attempt).await?;
            so_far = Some(so_far.into_iter().fold(read, Read::after));
        }
        Ok(so_far)
    }

    async fn read(&self, run: &Run, task: &Task, turns: &[Turn], attempt: &Attempt) -> Result<Read, Failure> {
        let served = served_files(Turn::excerpts(turns));
        let read = Unchecked::of(attempt, &run.id).check(task.files.iter(), &served, &task.citations);
        // A huge file has many shards, so it is loaded only when a quote needs more of it.
        if task.large_files.is_empty() || read.quotes_only_changed_lines() {
            return Ok(read);
        }
        let mut large: Vec<FileChange> = Vec::new();
        for file in &task.large_files {
            large.push(self.table.load(file).await?);
        }
        Ok(Unchecked::of(attempt, &run.id).check(large.iter().chain(&task.files), &served, &task.citations))
    }
}

/// A model that stopped short is likely to do so again, so the next one gets the repair and it goes last.
fn repair_order(models: &[String], first: &Attempt) -> Vec<String> {
    let mut models = models.to_vec();
    if let Some(index) = models.iter().position(|model| *model == first.call.model && first.stopped.is_some()) {
        models.rotate_left(index + 1);
    }
    models
}

/// Unverified, a `low` finding is only a suggestion. So its answer can't pass the change before the repair is in.
fn blocks_only_if_repaired(CheckedFinding { reported, evidence }: &CheckedFinding, run: &Run) -> bool {
    let threshold = run.policy.threshold_for(std::slice::from_ref(&reported.path), &run.base_branch);
    matches!(evidence, Evidence::Fails(_)) && reported.severity == Some(Severity::Low) && threshold == Severity::Low
}
