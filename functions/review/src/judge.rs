//! The judge of an appeal. Any answer uses the appeal up, however bad, since an author could otherwise ask for nonsense
//! in place of `stands`. An outage does not. The work goes on after a push, so that a push can't call off a ruling.

use gavel_ask::{Conversation, Ending, Talk, appeal_request};
use gavel_pipeline::{Delivery, Envelope, Failure, Recovery, Retention, Step};
use gavel_records::{AppealTask, Attempt, Dispute, DisputeState, FailedCall, Judgement, Run, RunRulings, Turn};
use gavel_redact::Secrets;
use gavel_verdict::{Ruling, read_json, read_look_ups};
use serde::{Deserialize, Serialize};

use crate::claim::CLAIM;
use crate::review::Review;

/// Someone is waiting, and can ask again, so an outage is reported sooner than for a review.
const TRIES: u32 = 3;
/// A call that is paid for and breaks off may be an outage, or may have been steered into a time-out.
const FORGIVEN_PAID_FAILURES: u32 = 1;
const REASON_BYTES: usize = 1_000;
const QUOTE_BYTES: usize = 4_000;

#[derive(Serialize, Deserialize)]
enum Outcome {
    Answered(Judgement),
    Failed(String),
}

#[derive(Deserialize)]
struct Answer {
    ruling: Ruling,
    path: Option<String>,
    quote: Option<String>,
    reason: Option<String>,
}

impl Review {
    pub(crate) async fn judge(&self, run: &Run, task: &AppealTask, delivery: &Delivery) -> Result<(), Failure> {
        let envelope = &delivery.envelope;
        if Dispute::load(&self.table, &run.target, &task.dispute).await?.envelope().task != envelope.task {
            return Ok(());
        }
        let ask = async {
            match self.ask_judge(run, task, delivery).await {
                Err(failure) if failure.is_permanent() => Ok(Step::Done(Outcome::Failed(failure.message))),
                Err(Failure { recovery: Recovery::Retry(_), message, .. }) if delivery.receives >= TRIES => {
                    Ok(Step::Done(Outcome::Failed(message)))
                }
                step => step,
            }
        };
        match self.table.in_steps(&Run::key(&run.id, format!("appeal#{}", envelope.task)), CLAIM, ask).await? {
            Step::HandOver(order) => self.queue.send(&[order]).await,
            Step::Done(outcome) => self.close_appeal(run, task, envelope, outcome).await,
        }
    }

    pub(crate) async fn give_up_appeal(
        &self,
        task: &AppealTask,
        envelope: &Envelope,
        failure: &Failure,
    ) -> Result<(), Failure> {
        let run = Run::load(&self.table, &envelope.run).await?;
        self.close_appeal(&run, task, envelope, Outcome::Failed(failure.message.clone())).await
    }

    async fn ask_judge(&self, run: &Run, task: &AppealTask, delivery: &Delivery) -> Result<Step<Outcome>, Failure> {
        let conversation = Conversation {
            asker: &self.asker,
            run,
            envelope: &delivery.envelope,
            models: &task.models,
            opening: appeal_request(task, self.timeout),
            bytes: task.look_up_bytes,
            may_wait: delivery.receives < TRIES,
        };
        let (turns, waiting) = conversation.resume().await?;
        if let Some(order) = waiting {
            return Ok(Step::HandOver(order));
        }
        // A judge who can't look would let the finding stand, and use up the appeal.
        if let Some(served) = Turn::served(&turns).find(|served| served.is_outage) {
            return Ok(Step::Done(Outcome::Failed(served.unavailable.clone().unwrap_or_default())));
        }
        let Talk { turns, end } = conversation.ask(turns).await?;
        let attempt = match end {
            Ending::Waiting(order) => return Ok(Step::HandOver(order)),
            Ending::Unaffordable(why) => return Ok(Step::Done(Outcome::Failed(why))),
            Ending::Answered(attempt) => *attempt,
        };
        let mut judgement = read(&attempt).unwrap_or_else(invalid);
        judgement.reason = Secrets::found_in([task.prompt.as_str()]).hide(&judgement.reason).into_owned();
        let transcript: (Vec<Turn>, Attempt) = (turns, attempt);
        judgement.transcript = Some(self.table.save(&transcript, Retention::Source).await?);
        Ok(Step::Done(Outcome::Answered(judgement)))
    }

    async fn close_appeal(
        &self,
        run: &Run,
        task: &AppealTask,
        envelope: &Envelope,
        outcome: Outcome,
    ) -> Result<(), Failure> {
        let failed_calls = FailedCall::of_run(&self.table, &run.id).await?;
        let close = |dispute: &mut Dispute| {
            if dispute.state != DisputeState::Open || dispute.envelope().task != envelope.task {
                return;
            }
            let is_paid = |failed: &FailedCall| failed.call.as_ref().is_some_and(|call| call.started >= dispute.opened);
            dispute.paid_failures += u32::from(failed_calls.iter().any(is_paid));
            dispute.state = match &outcome {
                Outcome::Answered(judgement) => DisputeState::Answered(judgement.clone()),
                Outcome::Failed(why) if dispute.paid_failures <= FORGIVEN_PAID_FAILURES => {
                    DisputeState::Failed(why.clone())
                }
                Outcome::Failed(why) => DisputeState::Answered(invalid(format!("It broke off on two appeals: {why}"))),
            };
        };
        let dispute = Dispute::update(&self.table, &run.target, &task.dispute, close).await?;
        for disputer in dispute.waiting.iter().filter(|_| dispute.state != DisputeState::Open) {
            dispute.ended(&run.target.repository, disputer, self.table.now()).send(&self.table, &*self.queue).await?;
        }
        let runs = dispute.waiting_runs.iter().filter(|_| dispute.state != DisputeState::Open);
        for rehearing in runs.map(RunRulings::rehearing) {
            self.queue.send(&[rehearing]).await?;
        }
        Ok(())
    }
}

fn read(attempt: &Attempt) -> Result<Judgement, String> {
    let json = attempt.stopped.clone().map_or_else(|| read_json(&attempt.text), Err);
    let json = json.map_err(|why| format!("Its answer can't be read: {why}."))?;
    if !read_look_ups(&json).is_empty() {
        return Err("It asked for more code than it may have.".into());
    }
    let answer = Answer::deserialize(json).ok().filter(|answer| answer.ruling != Ruling::Invalid);
    let Answer { ruling, path, quote, reason } = answer.ok_or("It said neither `stands` nor `refuted`.")?;
    let [path, quote, reason] = [path, quote, reason].map(|text| text.unwrap_or_default().trim().to_owned());
    if path.len().max(quote.len()) > QUOTE_BYTES {
        return Err("Its quote is too long.".into());
    }
    let (path, reason) = (
        path.replace('\\', "/").trim_start_matches("./").into(),
        reason[..reason.floor_char_boundary(REASON_BYTES)].into(),
    );
    Ok(Judgement { ruling, reason, path, quote, transcript: None })
}

fn invalid(reason: String) -> Judgement {
    Judgement { ruling: Ruling::Invalid, reason, path: String::new(), quote: String::new(), transcript: None }
}
