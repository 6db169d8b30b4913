//! Reviews pull requests that were open before Gavel was installed, unless their head already has a run.

use std::fmt;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use gavel_app::Persona;
use gavel_model::{ModelId, Prices, Usage};
use gavel_pipeline::{EventId, Failure, Repository};
use gavel_records::{Event, EventKind, Hint, Pull, Target, dollars};
use serde::Serialize;
use tokio::time::sleep;

use crate::gate::{AT_ONCE, repositories};
use crate::{Gate, Tell};

/// GitHub allows 80 writes a minute and 500 an hour. At four a pull request, this leaves half for new work.
const BETWEEN_PULLS: Duration = Duration::from_secs(6);
const PULLS_PER_HOUR: usize = 60;
/// This includes the surrounding code that is sent with each changed line.
const TOKENS_PER_LINE: u64 = 40;
const LINES_PER_CALL: u64 = 400;
const PROMPT_TOKENS: u64 = 4_000;
const ANSWER_TOKENS: u64 = 1_500;

#[derive(Debug, Serialize)]
pub struct Backfill {
    pub pulls: Vec<Waiting>,
    /// `None` if a model has no price.
    pub estimated_microdollars: Option<u64>,
    pub minutes: u64,
    pub sent: usize,
}

#[derive(Debug, Serialize)]
pub struct Waiting {
    pub repository: Repository,
    pub number: u64,
    /// Zero for a draft, which is not read.
    pub lines: u64,
    #[serde(flatten)]
    hint: Hint,
}

impl Gate {
    /// Finds what is waiting in the repositories named by `only`, or in all. Nothing is sent.
    pub async fn plan_backfill(&self, only: &[String]) -> Result<Backfill, Failure> {
        let gatekeeper = self.host.describe_apps().await?.remove(&Persona::Gatekeeper);
        let gatekeeper = gatekeeper.unwrap_or(Err("there is no App".into())).map_err(Failure::permanent)?;
        let found = stream::iter(repositories(&gatekeeper, only)?).map(|repository| self.waiting_in(repository));
        let pulls: Vec<Waiting> = found.buffered(AT_ONCE).try_concat().await?;

        let prices = Prices::default().merge(self.setting("GAVEL_PRICES").unwrap_or("{}"))?;
        let strong = self.models_in("GAVEL_MODEL")?.into_iter().next();
        let cost = |pull: &Waiting| estimate(&prices, strong.as_ref()?, pull.lines);
        let minutes = (0..pulls.len()).map(pause_before).sum::<Duration>().as_secs().div_ceil(60);
        Ok(Backfill { estimated_microdollars: pulls.iter().map(cost).sum(), pulls, minutes, sent: 0 })
    }

    pub async fn backfill(&self, plan: &mut Backfill, tell: Tell<'_>) -> Result<(), Failure> {
        let queue = self.host.queue()?;
        for (index, Waiting { repository, number, hint, .. }) in plan.pulls.iter().enumerate() {
            let pause = pause_before(index);
            if pause > BETWEEN_PULLS {
                tell(&format!("Waiting {} minutes for GitHub's hourly limit.", pause.as_secs() / 60));
            }
            sleep(pause).await;
            let id = EventId::of(&("backfill", repository, number, &hint.head));
            let kind = EventKind::Pull { number: *number, hint: Some(hint.clone()), pusher: None };
            let event = Event { id, repository: repository.clone(), at: self.table.now(), kind };
            event.send(&self.table, &*queue).await?;
            plan.sent += 1;
            tell(&format!("Sent {}#{number} ({} of {}).", repository.name, plan.sent, plan.pulls.len()));
        }
        Ok(())
    }

    async fn waiting_in(&self, repository: Repository) -> Result<Vec<Waiting>, Failure> {
        let (repo, mut waiting) = (self.read(&repository), Vec::new());
        for listed in repo.open_pulls().await? {
            let known = Pull::load(&self.table, &Target::pull(&repository, listed.number)).await?;
            if known.head == listed.head.sha && known.run.as_ref().is_some_and(|run| known.is_live(run)) {
                continue;
            }
            // The list leaves out the size.
            let Some(pull) = repo.pull(listed.number).await? else { continue };
            let lines = pull.additions.unwrap_or(0).saturating_add(pull.deletions.unwrap_or(0));
            let (base_branch, default_branch) = (pull.base.branch, pull.base.repo.default_branch);
            waiting.push(Waiting {
                repository: repository.clone(),
                number: pull.number,
                lines: if pull.draft { 0 } else { lines },
                hint: Hint { head: pull.head.sha, base_branch, default_branch, draft: pull.draft, ..Hint::default() },
            });
        }
        Ok(waiting)
    }
}

/// Estimates the cost of the strong model reading every line once.
fn estimate(prices: &Prices, model: &ModelId, lines: u64) -> Option<u64> {
    let calls = lines.div_ceil(LINES_PER_CALL);
    let input = PROMPT_TOKENS + lines / calls.max(1) * TOKENS_PER_LINE;
    Some(prices.cost(model, &Usage { input, output: ANSWER_TOKENS, ..Usage::default() })?.saturating_mul(calls))
}

fn pause_before(index: usize) -> Duration {
    match index {
        0 => Duration::ZERO,
        _ if index.is_multiple_of(PULLS_PER_HOUR) => {
            Duration::from_hours(1) - BETWEEN_PULLS * (PULLS_PER_HOUR as u32 - 1)
        }
        _ => BETWEEN_PULLS,
    }
}

impl fmt::Display for Backfill {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.pulls.is_empty() {
            return write!(f, "Every open pull request has had a run.");
        }
        for pull in &self.pulls {
            writeln!(f, "{}#{}, lines to read: {}", pull.repository.name, pull.number, pull.lines)?;
        }
        let cost = match self.estimated_microdollars {
            Some(cost) => format!("roughly {} with one reviewer", dollars(cost)),
            None => "unknown, since GAVEL_PRICES has no price for the model".into(),
        };
        write!(f, "Pull requests: {}. Minutes to send them: {}. Cost: {cost}.", self.pulls.len(), self.minutes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_minute_and_no_hour_takes_more_than_half_of_githubs_limit() {
        let starts: Vec<Duration> = (0..300).map(|last| (0..=last).map(pause_before).sum()).collect();
        for (window, limit) in [(Duration::from_mins(1), 80), (Duration::from_hours(1), 500)] {
            let within = |from: &Duration| starts.iter().filter(|at| (*from..*from + window).contains(*at)).count();
            assert!(starts.iter().all(|from| within(from) * 4 <= limit / 2));
        }
    }

    #[test]
    fn the_estimate_grows_with_the_change_and_needs_a_price() {
        let cost = |model: &str, lines| estimate(&Prices::default(), &model.parse().unwrap(), lines);
        let sonnet = |lines| cost("anthropic/claude-sonnet-5-5", lines).unwrap();
        assert_eq!((sonnet(0), sonnet(4000)), (0, 10 * sonnet(400)));
        assert!(0 < sonnet(1) && sonnet(1) < sonnet(400));
        assert_eq!(cost("openai/unpriced", 1), None);
    }
}
