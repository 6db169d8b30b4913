//! A server as a host. It is reached through its directory, and tokens are minted here with its keys.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use gavel_app::{Description, Grant, Secret, Tokens};
use gavel_github::HttpTransport;
use gavel_model::ModelId;
use gavel_pipeline::{DeadLetter, Failure, Queue, Stage, Table};
use gavel_serve::{CachedTokens, Directory, Request, StoredQueue};
use secrecy::SecretString;

use crate::doctor::{Finding, fault};
use crate::gate::random;
use crate::host::Host;
use crate::{Check, Gate};

const SEE_LOG: &str = "see why in the server's log";
const START_IT: &str = "start it with `gavel serve`";

struct Server {
    directory: Directory,
    description: gavel_serve::Description,
    queue: Arc<StoredQueue>,
    tokens: Arc<CachedTokens>,
}

impl Gate {
    pub fn on_server(directory: &Directory) -> Result<Self, Failure> {
        directory.check_not_moved()?;
        let description = directory.required_description()?;
        let queue = Arc::new(StoredQueue::new(directory.open_store()?));
        let tokens = Arc::new(CachedTokens::new(directory, &description, Arc::new(HttpTransport::new())));
        Self::new(Server { directory: directory.clone(), description, queue, tokens })
    }
}

impl Server {
    fn check_running(&self) -> Result<(), Failure> {
        let stopped = || Failure::permanent(format!("the server is not running: {START_IT}"));
        self.directory.is_served().then_some(()).ok_or_else(stopped)
    }

    async fn ask(&self, request: Request) -> Result<(), Failure> {
        self.check_running()?;
        request.send(&self.queue.table, random()?).await
    }

    fn check_process(&self) -> Finding {
        self.check_running().map_err(|_| fault("it is not running", START_IT))?;
        Ok(format!("is running; tasks under way or waiting: {}", self.queue.sqlite.messages_after(0)?.len()))
    }

    fn check_dead_letters(&self, stage: Stage) -> Finding {
        match self.queue.sqlite.dead_letters(stage)?.len() {
            0 => Ok("none".into()),
            letters => {
                Err(fault(format!("{letters} given up on"), format!("{SEE_LOG}; fix that, then run `gavel redrive`")))
            }
        }
    }
}

#[async_trait(?Send)]
impl Host for Server {
    fn webhook_url(&self) -> &str {
        &self.description.webhook_url
    }

    fn settings(&self) -> &BTreeMap<String, String> {
        &self.description.settings
    }

    fn table(&self) -> Table {
        self.queue.table.clone()
    }

    fn queue(&self) -> Result<Arc<dyn Queue>, Failure> {
        self.check_running()?;
        Ok(self.queue.clone())
    }

    async fn dead_letters(&self, stage: Stage) -> Result<Vec<DeadLetter>, Failure> {
        self.queue.sqlite.dead_letters(stage)
    }

    async fn delete_dead_letter(&self, letter: &DeadLetter) -> Result<(), Failure> {
        self.queue.sqlite.delete_dead_letter(letter)
    }

    async fn secret(&self, secret: Secret) -> Result<Option<SecretString>, Failure> {
        self.directory.secret(secret)
    }

    async fn put_secret(&self, secret: Secret, json: &SecretString) -> Result<(), Failure> {
        self.directory.put_secret(secret, json)
    }

    fn tokens(&self, _: Grant) -> Result<Arc<dyn Tokens>, Failure> {
        Ok(self.tokens.clone())
    }

    async fn describe_apps(&self) -> Result<Description, Failure> {
        self.tokens.minter.describe().await
    }

    async fn access(&self) -> Result<String, Failure> {
        Ok("on the server".into())
    }

    fn log_hint(&self, function: &str) -> String {
        match function {
            "intake" => format!("check that your proxy or tunnel leads to the server, and {SEE_LOG}"),
            _ => SEE_LOG.into(),
        }
    }

    async fn probe(&self, model: &ModelId) -> Result<(), Failure> {
        self.ask(Request::Probe(model.to_string())).await
    }

    async fn check_workings(&self) -> Vec<Check> {
        let mut checks = vec![Check::new("server", self.check_process())];
        checks.extend(
            Stage::ALL.map(|stage| Check::new(format!("dead letters {stage}"), self.check_dead_letters(stage))),
        );
        if self.directory.is_served() {
            let swept =
                self.ask(Request::Sweep).await.map_err(|failure| fault(failure, "fix any key that failed below"));
            checks.push(Check::new("sweep", swept.map(|()| "made its round".into())));
        }
        checks
    }
}
