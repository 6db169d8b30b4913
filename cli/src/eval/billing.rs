//! Puts the calls of `gavel eval` on this machine's bill, since each of its reviews has a store that is thrown away.

use std::sync::Arc;

use async_trait::async_trait;
use gavel_model::{Completion, Model, ModelId, Prices, Request};
use gavel_pipeline::{Failure, Repository, RunId, Table};
use gavel_plan::LocalRun;
use gavel_records::Call;

use crate::stages::Stages;
use crate::{checkout, output, place};

#[derive(Clone)]
pub struct Billing {
    table: Table,
    prices: Prices,
}

struct BilledModel {
    billing: Billing,
    run: RunId,
    repository: Repository,
    model: Arc<dyn Model>,
}

impl Billing {
    pub fn open() -> anyhow::Result<Self> {
        Ok(Self { table: place::local_table()?, prices: Prices::from_env()? })
    }

    /// The stages for one run. Its calls get a line apart from the repository's reviews, which `gavel runs` lists.
    pub fn stages_for(&self, stages: &Stages, run: &LocalRun) -> Stages {
        let Repository { id, name, .. } = &run.target.repository;
        let repository = checkout::named(&format!("eval of {id}"), format!("{name} (eval)"));
        let billed = |model| BilledModel { billing: self.clone(), run: run.id.clone(), repository, model };
        stages.clone().calling_through(|model| Arc::new(billed(model)))
    }
}

#[async_trait]
impl Model for BilledModel {
    async fn complete(&self, model: &ModelId, request: &Request) -> Result<Completion, Failure> {
        let Billing { table, prices } = &self.billing;
        let started = table.now();
        let completion = self.model.complete(model, request).await?;
        let call = Call {
            run: self.run.clone(),
            repository: self.repository.clone(),
            pull: None,
            model: model.to_string(),
            input_tokens: completion.usage.prompt(),
            output_tokens: completion.usage.output,
            microdollars: prices.cost(model, &completion.usage),
            started,
            finished: table.now(),
        };
        // The call is paid for, so its answer is used even if it can't be recorded.
        if let Err(failure) = call.record(table).await {
            output::note(format!("a call is not on the bill: {failure}"));
        }
        Ok(completion)
    }
}
