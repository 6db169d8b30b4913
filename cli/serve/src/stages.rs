//! Wires each stage as its function's `main` does. The stages that call a model are given no way to GitHub.

use std::sync::Arc;
use std::time::Duration;

use gavel_aggregate::Aggregate;
use gavel_ask::Asker;
use gavel_decide::Decide;
use gavel_dispatch::Dispatch;
use gavel_github::{GitHub, HttpTransport, Transport};
use gavel_intake::Intake;
use gavel_lookup::Lookup;
use gavel_model::Model;
use gavel_pipeline::{Queue, SystemClock, Table, Worker};
use gavel_plan::Settings;
use gavel_post::Post;
use gavel_review::Review;
use gavel_sweep::Sweep;

use crate::github::FlushBeforeWrites;
use crate::store::ServerStore;
use crate::trees::Repositories;
use crate::{CachedTokens, Description, Directory};

/// Leaves a minute of the task's time limit for storing the answer.
const CALL_TIMEOUT: Duration = Duration::from_mins(14);

pub(crate) struct Stages {
    pub intake: Intake,
    pub workers: Vec<Arc<dyn Worker>>,
    pub sweep: Sweep,
    pub repositories: Arc<Repositories>,
}

impl Stages {
    pub fn new(
        directory: &Directory,
        description: &Description,
        store: &Arc<ServerStore>,
        settings: Settings,
        model: Arc<dyn Model>,
    ) -> Self {
        let table = || Table::new(store.clone(), Arc::new(SystemClock));
        let queue = || -> Arc<dyn Queue> { store.clone() };
        let transport = Arc::new(HttpTransport::new());
        let tokens = Arc::new(CachedTokens::new(directory, description, transport.clone()));
        let github = |transport: Arc<dyn Transport>| {
            GitHub::new(description.api_url(), transport, tokens.clone(), Arc::new(SystemClock))
        };
        let reader = github(transport.clone());
        let writer = github(Arc::new(FlushBeforeWrites { store: store.clone(), transport }));
        let repositories = Arc::new(Repositories::new(reader.clone()));
        let asker = Arc::new(Asker { table: table(), model, prices: settings.prices.clone() });
        let summary_model = settings.roster.fast.first().cloned();
        let workers: Vec<Arc<dyn Worker>> = vec![
            Arc::new(Dispatch::new(table(), queue(), reader, settings)),
            Arc::new(Review {
                table: table(),
                queue: queue(),
                asker: asker.clone(),
                timeout: CALL_TIMEOUT,
                locks: None,
            }),
            Arc::new(Lookup { table: table(), queue: queue(), trees: repositories.clone() }),
            Arc::new(Aggregate { table: table(), queue: queue() }),
            Arc::new(Decide { table: table(), queue: queue(), asker, summary_model }),
            Arc::new(Post { table: table(), queue: queue(), github: writer }),
        ];
        Self {
            intake: Intake { table: table(), queue: queue(), secrets: Arc::new(directory.clone()) },
            workers,
            sweep: Sweep { table: table(), queue: queue(), redelivery: tokens.minter.clone() },
            repositories,
        }
    }
}
