//! The store, queues and secrets that a function's `main` gives its stage. Starting makes no network call.

use std::sync::Arc;

use aws_config::SdkConfig;
use aws_lambda_events::sqs::SqsEvent;
use gavel_pipeline::{Failure, Queue, Stage, SystemClock, Table, Worker};
use lambda_runtime::{LambdaEvent, service_fn};
use serde::Deserialize;

use crate::wiring::{Wiring, missing, variable};
use crate::{Clients, DynamoStore, Function, LambdaTokens, Secrets, SqsQueue, answer_batch, logs};

#[derive(Deserialize)]
#[serde(untagged)]
enum Call {
    Probe { probe: String },
    Batch(SqsEvent),
}

pub struct Lambda {
    function: Function,
    clients: Arc<Clients>,
    queue: Option<Arc<SqsQueue>>,
    secrets: Arc<Secrets>,
}

impl Lambda {
    /// Sets up the logs, and refuses if a setting is missing or two queues are the same.
    pub async fn start(function: Function) -> Result<Self, Failure> {
        logs::install(variable("GAVEL_STACK").unwrap_or_default());
        Self::wire(function).inspect_err(|failure| tracing::error!(%failure, ?function, "refusing to start"))
    }

    fn wire(function: Function) -> Result<Self, Failure> {
        let Wiring { queues, dead_letters } = Wiring::read(function, variable)?;
        let clients = Clients::from_env()?;
        clients.prepare_tls();
        // Another stage's envelope is dead-lettered where it was found.
        let dead_letters = dead_letters.iter().flat_map(|url| Stage::ALL.map(|stage| (stage, url.clone()))).collect();
        let queue = (!queues.is_empty()).then(|| Arc::new(SqsQueue::new(clients.clone(), queues, dead_letters)));
        Ok(Self { function, secrets: Arc::new(Secrets::new(clients.clone())), clients, queue })
    }

    pub fn setting(&self, name: &str) -> Result<String, Failure> {
        variable(name).ok_or_else(|| missing(name))
    }

    pub fn config(&self) -> &SdkConfig {
        self.clients.config()
    }

    pub fn table(&self) -> Result<Table, Failure> {
        let store = DynamoStore::new(self.clients.clone(), self.setting("GAVEL_TABLE")?);
        Ok(Table::new(Arc::new(store), Arc::new(SystemClock)))
    }

    pub fn queue(&self) -> Result<Arc<dyn Queue>, Failure> {
        Ok(self.sqs()?.clone())
    }

    pub fn tokens(&self) -> Result<Arc<LambdaTokens>, Failure> {
        Ok(Arc::new(LambdaTokens::new(self.clients.clone(), self.setting("GAVEL_TOKEN_FUNCTION")?)))
    }

    pub fn secrets(&self) -> Arc<Secrets> {
        self.secrets.clone()
    }

    /// Answers this function's SQS batches until Lambda ends the process.
    pub async fn serve(&self, worker: impl Worker) -> Result<(), lambda_runtime::Error> {
        self.serve_probed(worker, async |_| Err(Failure::permanent("this function takes no probe"))).await
    }

    /// Also answers [`crate::Deployment::probe`], which only someone allowed to invoke the function can send.
    pub async fn serve_probed(
        &self,
        worker: impl Worker,
        probe: impl AsyncFn(&str) -> Result<(), Failure>,
    ) -> Result<(), lambda_runtime::Error> {
        if self.function.consumes() != Some(worker.stage()) {
            return Err(Failure::permanent(format!("{:?} can't serve {}", self.function, worker.stage())).into());
        }
        let (worker, queue, probe) = (&worker, self.sqs()?, &probe);
        lambda_runtime::run(service_fn(|event: LambdaEvent<Call>| async move {
            match event.payload {
                Call::Probe { probe: subject } => probe(&subject).await.map(|()| None),
                Call::Batch(batch) => answer_batch(worker, queue, batch).await.map(Some),
            }
            .map_err(|failure| failure.message)
        }))
        .await
    }

    fn sqs(&self) -> Result<&Arc<SqsQueue>, Failure> {
        self.queue.as_ref().ok_or_else(|| Failure::permanent(format!("{:?} has no queue", self.function)))
    }
}
