//! The real stages, wired as their `main`s wire them, to whatever ports a test gives.

use std::sync::Arc;
use std::time::Duration;

use gavel_aggregate::Aggregate;
use gavel_ask::Asker;
use gavel_decide::Decide;
use gavel_dispatch::Dispatch;
use gavel_fakes::github::Webhook;
use gavel_github::GitHub;
use gavel_intake::{Intake, Request, WebhookSecret};
use gavel_lookup::{Archives, Lookup};
use gavel_model::{Model, Prices, Roster};
use gavel_pipeline::{Delivery, Disposition, Patience, Queue, Stage, Table, Worker, deliver};
use gavel_plan::Settings;
use gavel_post::Post;
use gavel_review::Review;

use crate::role::table_for;

pub const STRONG: &str = "anthropic/claude-sonnet-5-5";
pub const FAST: &str = "anthropic/claude-haiku-5-5";
const WEBHOOK_SECRET: &str = "a secret for tests";

/// A deployment's, with nothing set but an Anthropic key.
pub fn default_settings() -> Settings {
    Settings::new(Roster::anthropic(), Prices::default())
}

pub struct Ports {
    pub table: Table,
    pub queue: Arc<dyn Queue>,
    pub github: GitHub,
    pub model: Arc<dyn Model>,
}

pub struct Stages {
    pub intake: Intake,
    pub dispatch: Dispatch,
    pub review: Review,
    pub lookup: Lookup,
    pub aggregate: Aggregate,
    pub decide: Decide,
    pub post: Post,
}

impl Stages {
    pub fn new(Ports { table, queue, github, model }: Ports, settings: Settings) -> Self {
        let (table, prices) = (|function| table_for(function, &table), settings.prices.clone());
        let asker = |function| Arc::new(Asker { table: table(function), model: model.clone(), prices: prices.clone() });
        let secrets = Arc::new(WebhookSecret { current: WEBHOOK_SECRET.into(), previous: None });
        let (summary_model, timeout) = (settings.roster.fast.first().cloned(), Duration::from_mins(14));
        Self {
            intake: Intake { table: table("intake"), queue: queue.clone(), secrets },
            dispatch: Dispatch::new(table("dispatch"), queue.clone(), github.clone(), settings),
            review: Review {
                table: table("review"),
                queue: queue.clone(),
                asker: asker("review"),
                timeout,
                locks: None,
            },
            lookup: Lookup {
                table: table("lookup"),
                queue: queue.clone(),
                trees: Arc::new(Archives::new(github.clone())),
            },
            aggregate: Aggregate { table: table("aggregate"), queue: queue.clone() },
            decide: Decide { table: table("decide"), queue: queue.clone(), asker: asker("decide"), summary_model },
            post: Post { table: table("post"), queue, github },
        }
    }

    /// Hands a signed webhook to `intake`, and returns the status that it answers with.
    pub async fn receive(&self, webhook: &Webhook) -> u16 {
        let (Webhook { event, guid, body, .. }, signature) = (webhook, webhook.signature(WEBHOOK_SECRET));
        self.intake.receive(&Request { event, delivery: guid, signature: Some(&signature), body }).await.status
    }

    pub async fn deliver(&self, delivery: &Delivery) -> Disposition {
        let worker: &dyn Worker = match delivery.envelope.stage {
            Stage::Dispatch => &self.dispatch,
            Stage::Review => &self.review,
            Stage::Lookup => &self.lookup,
            Stage::Aggregate => &self.aggregate,
            Stage::Decide => &self.decide,
            Stage::Post => &self.post,
        };
        deliver(worker, &*self.intake.queue, delivery, Patience::DEPLOYED).await
    }
}
