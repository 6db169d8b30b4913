//! What a review would read and cost. It is planned as a real one is, and no model is asked.

use gavel_ask::{prompt, task_schema};
use gavel_model::{Prices, Usage};
use gavel_pipeline::{Failure, Step};
use gavel_records::{Assignment, Budgets, LookUpOrder, Plan, Run, Task};
use serde::Serialize;

use crate::tasks::BYTES_PER_TOKEN;
use crate::{LocalRun, Planner};

/// What an answer is assumed to take at least and at most, thinking included.
pub const ANSWER_TOKENS: [u64; 2] = [2_000, 10_000];

pub struct Forecast {
    pub plan: Plan,
    /// For each task of the plan, the model that would be asked first.
    pub models: Vec<String>,
    pub estimate: Estimate,
    /// The most that the run may spend, in dollars.
    pub budget: f64,
}

/// Counts each shard's first call. Look-ups, repairs and the summary come on top.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    pub calls: usize,
    pub input_tokens: u64,
    /// With the shortest and the longest of [`ANSWER_TOKENS`]. `None` if a model has no price.
    pub dollars: Option<[f64; 2]>,
}

impl Planner {
    /// Writes the plan's payloads to the table, and nothing else. Answers that the table remembers cost nothing.
    pub async fn forecast(&self, local: LocalRun) -> Result<Forecast, Failure> {
        // A plan that can't be paid for would have no tasks to count.
        let run = self.local_run(local).await?;
        let run = Run { budgets: Budgets { run: u64::MAX, ..run.budgets }, ..run };
        let plan = loop {
            match self.plan(&run).await? {
                Step::Done(plan) => break plan,
                // Nothing is looked up here, so an answer whose look-ups may have changed counts as a new call.
                Step::HandOver(order) => {
                    let order: LookUpOrder = self.table.load(order.payload()?).await?;
                    order.refuse(&self.table, &Failure::permanent("this is only a forecast")).await?;
                }
            }
        };
        let (mut models, mut estimates) = (Vec::new(), Vec::new());
        for planned in &plan.tasks {
            if let Assignment::Review(task) = self.table.load(&planned.payload).await? {
                models.push(task.models.first().cloned().unwrap_or_default());
                estimates.push(Estimate::of(&task, &self.settings.prices));
            }
        }
        Ok(Forecast {
            plan,
            models,
            estimate: estimates.into_iter().sum(),
            budget: self.settings.budgets.run as f64 / 1e6,
        })
    }
}

impl Estimate {
    fn of(task: &Task, prices: &Prices) -> Self {
        let bytes = task.system.len() + prompt::review(task).len() + task_schema(task).to_string().len();
        let input = (bytes / BYTES_PER_TOKEN) as u64;
        let [least, most] = ANSWER_TOKENS.map(|output| {
            let usage = Usage { input, output, ..Usage::default() };
            Some(prices.cost(&task.models.first()?.parse().ok()?, &usage)? as f64 / 1e6)
        });
        Self { calls: 1, input_tokens: input, dollars: least.zip(most).map(Into::into) }
    }
}

impl std::iter::Sum for Estimate {
    fn sum<I: Iterator<Item = Self>>(estimates: I) -> Self {
        estimates.fold(Self { calls: 0, input_tokens: 0, dollars: Some([0.0; 2]) }, |a, b| Self {
            calls: a.calls + b.calls,
            input_tokens: a.input_tokens + b.input_tokens,
            dollars: a.dollars.zip(b.dollars).map(|(a, b)| [a[0] + b[0], a[1] + b[1]]),
        })
    }
}
