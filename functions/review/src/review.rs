//! Gets one reviewer's answer about one shard, after any look-ups, and asks for one repair if that answer has faults.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use gavel_ask::{Asked, Asker, Conversation, Ending, Talk, prompt, task_request};
use gavel_change::FileChange;
use gavel_ledger::{CheckedFinding, served_files};
use gavel_model::Request;
use gavel_pipeline::{Delivery, Failure, PayloadRef, Queue, Retention, Step, Table, Time};
use gavel_records::{Answered, Attempt, Opinion, Received, Run, Task, Turn, Unrepaired};
use gavel_verdict::{Evidence, Reply, Severity};

use crate::observe::Replies;
use crate::opinion::{Read, Unchecked};

/// A task stops waiting for a fully reserved budget after this many deliveries.
const BUDGET_WAITS: u32 = 20;

pub struct Review {
    pub table: Table,
    pub queue: Arc<dyn Queue>,
    pub asker: Arc<Asker>,
    /// The time that all the model calls of one delivery have together.
    pub timeout: Duration,
    /// For the command line: a directory whose file locks take the place of leases.
    pub locks: Option<PathBuf>,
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
            opening: task_request(task, self.timeout),
            bytes: task.look_up_bytes,
            may_wait: delivery.receives < BUDGET_WAITS,
        };
        let deadline = table.now() + self.timeout;
        let mut answered = match Received::find(table, &run.id, &envelope.task).await? {
            Some(received) => table.load(&received).await?,
            None => Answered { opinion: Opinion::none(Reply::unconcluded()), turns: Vec::new(), attempts: Vec::new() },
        };
        if !answered.attempts.is_empty() {
            return self.conclude(&conversation, task, answered, deadline).await.map(Step::Done);
        }
        let Talk { turns, end } = match conversation.resume().await? {
            (turns, Some(order)) => Talk { turns, end: Ending::Waiting(order) },
            (turns, None) => {
                if let Some(answer) = self.raced(run, task, &turns).await? {
                    return Ok(Step::Done(answer));
                }
                match Unrepaired::of(table, run, task, &turns).find().await? {
                    Some(first) => Talk { turns, end: Ending::Answered(Box::new(first)) },
                    None => conversation.ask(turns).await?,
                }
            }
        };
        answered.turns = turns;
        let (reply, order) = match end {
            Ending::Answered(first) => {
                answered.attempts.push(*first);
                return self.conclude(&conversation, task, answered, deadline).await.map(Step::Done);
            }
            Ending::Unaffordable(why) => (Reply::Unaffordable(why), None),
            Ending::Waiting(order) => (Reply::unconcluded(), Some(order)),
        };
        // It is recorded now, so that its findings and its cost count even if the run ends here.
        if let Some(read) = self.read_turns(task, &answered.turns).await? {
            replace_opinion(&mut answered, &read, task);
        }
        answered.opinion.reply = reply;
        let replies = Replies { said: &[], are_final: false };
        let stored = self.receive((run, &envelope.task, task), &mut answered, replies).await?;
        Ok(order.map_or(Step::Done(stored), Step::HandOver))
    }

    /// `answered` has at least one attempt.
    async fn conclude(
        &self,
        conversation: &Conversation<'_>,
        task: &Task,
        mut answered: Answered,
        deadline: Time,
    ) -> Result<PayloadRef, Failure> {
        let (table, Conversation { run, envelope, .. }) = (&self.table, conversation);
        let (unrepaired, this_task) = (Unrepaired::of(table, run, task, &answered.turns), (*run, &envelope.task, task));
        let last = self.read(task, &answered.turns, &answered.attempts[0]).await?;
        let mut read = self.read_turns(task, &answered.turns).await?.into_iter().fold(last.clone(), Read::after);
        // A reviewer that asks again after being told that no look-up is left has had its last call.
        let faults = match last.asks_for_look_ups() && !answered.turns.is_empty() {
            true => Vec::new(),
            false => [last.faults(&run.policy), read.earlier_faults(&last)].concat(),
        };
        if let Some(second) = answered.attempts.get(1) {
            read = read.repaired_by(self.read(task, &answered.turns, second).await?);
        }
        replace_opinion(&mut answered, &read, task);
        let needs_repair = !faults.is_empty() && answered.attempts.len() == 1;
        if needs_repair && answered.opinion.findings.iter().any(|finding| blocks_only_if_repaired(finding, run)) {
            answered.opinion.reply = Reply::Missing("it never repaired the evidence of a finding".into());
        }
        let replies = Replies { said: &read.earlier, are_final: !needs_repair };
        let mut stored = self.receive(this_task, &mut answered, replies).await?;
        if needs_repair {
            unrepaired.record(&stored).await?;
            match self.repair(conversation, task, &answered, &faults, deadline).await {
                Ok(Asked::Answered(second)) => {
                    let read = read.repaired_by(self.read(task, &answered.turns, &second).await?);
                    replace_opinion(&mut answered, &read, task);
                    answered.attempts.push(*second);
                    let replies = Replies { said: &read.earlier, are_final: true };
                    stored = self.receive(this_task, &mut answered, replies).await?;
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
        self.remember(this_task, answered, stored).await.map(|()| stored)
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

    /// All the answers that asked for look-ups, as one.
    async fn read_turns(&self, task: &Task, turns: &[Turn]) -> Result<Option<Read>, Failure> {
        let mut so_far = None;
        for turn in turns {
            let read = self.read(task, turns, &turn.attempt).await?;
            so_far = Some(so_far.into_iter().fold(read, Read::after));
        }
        Ok(so_far)
    }

    async fn read(&self, task: &Task, turns: &[Turn], attempt: &Attempt) -> Result<Read, Failure> {
        let served = served_files(Turn::excerpts(turns));
        let read_with = |large: &[FileChange]| match task.texts.is_empty() {
            true => Unchecked::of(attempt)
                .check(large.iter().chain(&task.files), &served, &task.citations)
                .without_unplaced_opens(task),
            false => Read::of_intent(attempt, task, turns, large),
        };
        let read = read_with(&[]);
        // A huge file has many shards, so it is loaded only when a quote needs more of it.
        if task.large_files.is_empty() || read.quotes_only_changed_lines() {
            return Ok(read);
        }
        Ok(read_with(&self.large_files(task).await?))
    }
}

/// The last opinion's observations stay for now, so that a finding which is repaired keeps its key.
fn replace_opinion(answered: &mut Answered, read: &Read, task: &Task) {
    let observations = std::mem::take(&mut answered.opinion.observations);
    answered.opinion = Opinion { observations, ..read.opinion(task, &answered.turns) };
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
