//! Every model call goes through here: it is reserved from the budgets before it is made, and billed after.

use std::sync::Arc;
use std::time::Duration;

use gavel_ids::digest;
use gavel_model::{Completion, Model, ModelId, Prices, Request, StopReason, Usage};
use gavel_pipeline::{Failure, Recovery, Table};
use gavel_records::{Attempt, Call, FailedCall, FailedCalls, OpenCall, Origin, Progress, Run};
use gavel_verdict::salvage;

use crate::Meter;
use crate::meter::Reserved;

const WAIT_FOR_BUDGET: Duration = Duration::from_secs(15);
const POLL_FOR_BUDGET: Duration = Duration::from_millis(250);
/// The most paid calls without an answer, such as time-outs, that one model gets for one prompt.
const PAID_TRIES: usize = 3;
/// The token cap when a budget has no room for the full one. Most answers fit; one that doesn't is invalid.
const THRIFTY_MAX_TOKENS: u32 = 10_000;
/// The provider's words may quote source, so the check shows only where to find them.
const EXPLAIN_HINT: &str = "; `gavel explain` shows the provider's reason";

pub struct Asker {
    pub table: Table,
    pub model: Arc<dyn Model>,
    pub prices: Prices,
}

pub enum Asked {
    Answered(Box<Attempt>),
    Unaffordable(String),
}

enum Outcome {
    Asked(Asked),
    /// Holds the call if the provider charges for it.
    Failed(Failure, Option<Box<Call>>),
}

impl Asker {
    /// Tries `models` in order, all within the request's time-out. If all fail, the failure is retryable when any of
    /// theirs was. With `may_wait`, it asks to come back later when running calls have reserved the rest of a budget.
    pub async fn ask(&self, run: &Run, models: &[String], request: &Request, may_wait: bool) -> Result<Asked, Failure> {
        let started = self.table.now();
        let mut history = FailedCalls::load(&self.table, &run.id, &digest(&(&request.system, &request.user))).await?;
        let mut failures: Vec<Failure> = models.iter().filter_map(|name| given_up(&history.paid(name))).collect();
        let mut models: Vec<_> = models.iter().filter(|name| given_up(&history.paid(name)).is_none()).collect();
        // A model that used up an earlier delivery's time must not keep its fallback from being tried.
        models.sort_by_key(|name| history.paid(name).len());
        let mut has_paid = false;
        for name in models {
            let timeout = request.timeout.saturating_sub(self.table.now().since(started));
            if timeout.is_zero() || (has_paid && timeout < request.timeout / 2) {
                failures.push(Failure::retry(format!("{name} is next")));
                break;
            }
            let (failure, call) =
                match self.ask_one(run, name, Request { timeout, ..request.clone() }, may_wait).await? {
                    Outcome::Asked(Asked::Answered(mut attempt)) => {
                        attempt.passed_over = failures.into_iter().map(|failure| failure.message).collect();
                        return Ok(Asked::Answered(attempt));
                    }
                    Outcome::Asked(unaffordable) => return Ok(unaffordable),
                    Outcome::Failed(failure, call) => (named(name, failure), call.map(|call| *call)),
                };
            has_paid |= call.is_some();
            history.add(&self.table, FailedCall::new(name, &failure, call)).await?;
            failures.push(given_up(&history.paid(name)).unwrap_or(failure));
        }
        Err(combined(&failures))
    }

    /// False once the run's own tasks have ended, as they have by the time of an appeal.
    pub(crate) async fn is_under_review(&self, run: &Run) -> Result<bool, Failure> {
        Ok(Progress::load(&self.table, &run.id).await?.facts.is_none())
    }

    async fn ask_one(&self, run: &Run, name: &str, mut request: Request, may_wait: bool) -> Result<Outcome, Failure> {
        let model: ModelId = name.parse().map_err(|error| Failure::permanent(format!("{error}")))?;
        let (meter, bytes) = (Meter { table: &self.table, run }, prompt_bytes(&request));
        let deadline = self.table.now() + request.timeout;
        let reservation = loop {
            match meter.reserve(self.prices.ceiling(&model, bytes, request.max_tokens, request.cache_life)).await? {
                Reserved::Yes(reservation) => break reservation,
                // The calls in the way are this process's own, and the command's few tries would run out first.
                Reserved::NotYet(_)
                    if run.origin == Origin::Local
                        && self.table.now() < deadline
                        && self.is_under_review(run).await? =>
                {
                    tokio::time::sleep(POLL_FOR_BUDGET).await;
                }
                Reserved::NotYet(why) if may_wait => return Err(Failure::wait(WAIT_FOR_BUDGET, why)),
                _ if request.max_tokens > THRIFTY_MAX_TOKENS => request.max_tokens = THRIFTY_MAX_TOKENS,
                Reserved::NotYet(why) | Reserved::Never(why) => return Ok(Outcome::Asked(Asked::Unaffordable(why))),
            }
        };
        let started = self.table.now();
        let call_using = |usage: &Usage| Call {
            run: run.id.clone(),
            repository: run.target.repository.clone(),
            pull: run.target.number(),
            model: name.to_owned(),
            input_tokens: usage.prompt(),
            output_tokens: usage.output,
            microdollars: self.prices.cost(&model, usage),
            started,
            finished: self.table.now(),
        };
        let estimate = call_using(&Usage { input: bytes as u64 / 4, ..Usage::default() });
        let open = match OpenCall::record(&self.table, meter.run, estimate, started + request.timeout).await {
            Ok(open) => open,
            Err(failure) => {
                meter.release(reservation).await;
                return Err(failure);
            }
        };
        let completion = match self.model.complete(&model, &request).await {
            Ok(completion) => completion,
            Err(failure) => {
                meter.cancel(reservation, open).await;
                return Ok(Outcome::Failed(failure, None));
            }
        };
        let (stopped, Completion { text, stop, usage }) = (completion.shortfall(), completion);
        let call = call_using(&usage);
        // A server that reports no usage is taken to have used a token for every 4 bytes.
        let guess = || self.prices.ceiling(&model, bytes / 4, (text.len() / 4) as u32, request.cache_life);
        let charge = if usage.prompt() > 0 { self.prices.charge(&model, &usage) } else { guess() };
        meter.settle(reservation, charge, open, &call).await;
        Ok(match stop {
            // Text that broke off after a finding goes on as an invalid answer, so that the finding is not lost.
            StopReason::Failed(failure) if salvage(&text).is_empty() => Outcome::Failed(failure, Some(Box::new(call))),
            _ => {
                let attempt =
                    Attempt { text, stopped, cut_off: stop == StopReason::CutOff, passed_over: Vec::new(), call };
                Outcome::Asked(Asked::Answered(Box::new(attempt)))
            }
        })
    }
}

/// The reason to stop asking a model that has had these paid failures. `None` if it may be asked again.
fn given_up(paid: &[&FailedCall]) -> Option<Failure> {
    let message = match paid.last()? {
        last if last.is_permanent => last.message.clone(),
        last if paid.len() >= PAID_TRIES => format!("{} (tried {PAID_TRIES} times)", last.message),
        _ => return None,
    };
    Some(Failure::permanent(message))
}

fn named(model: &str, mut failure: Failure) -> Failure {
    if !failure.message.contains(model) {
        failure.message = format!("{model}: {}", failure.message);
    }
    failure
}

fn combined(failures: &[Failure]) -> Failure {
    let waits = failures.iter().filter_map(|failure| match failure.recovery {
        Recovery::Retry(wait) => Some(wait),
        Recovery::Wait(wait) => Some(Some(wait)),
        Recovery::Permanent => None,
    });
    let messages: Vec<_> = failures.iter().map(|failure| failure.message.as_str()).collect();
    let details: Vec<_> = failures.iter().filter_map(|failure| failure.detail.as_deref()).collect();
    let recovery = waits.min().map_or(Recovery::Permanent, Recovery::Retry);
    let hint = if recovery == Recovery::Permanent && !details.is_empty() { EXPLAIN_HINT } else { "" };
    Failure::new(recovery, messages.join("; ") + hint).with_detail(&details.join("; "))
}

fn prompt_bytes(request: &Request) -> usize {
    request.system.len() + request.user.len() + request.schema.as_ref().map_or(0, |schema| schema.to_string().len())
}
