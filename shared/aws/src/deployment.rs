//! A deployed stack, reached with the operator's own credentials through the description that it publishes.

use std::collections::BTreeMap;
use std::sync::Arc;

use gavel_app::TokenFunction;
use gavel_pipeline::{Failure, Queue, Stage, SystemClock, Table};
use secrecy::ExposeSecret;
use serde::Deserialize;

use crate::error::failed;
use crate::{Clients, DynamoStore, LambdaTokens, Secrets, SqsQueue};

/// Kept in Secrets Manager as `<stack>/description`. Nothing in it is secret.
#[derive(Clone, Debug, Deserialize)]
pub struct StackDescription {
    pub webhook_url: String,
    pub table: String,
    pub alarm_topic: String,
    pub secrets: SecretNames,
    pub queues: BTreeMap<Stage, StageQueues>,
    /// Lambda's name for each of `intake`, `dispatch`, `token-read` and so on.
    pub functions: BTreeMap<String, String>,
    /// The settings that functions are given, by variable, such as `GAVEL_MODEL`.
    pub settings: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct SecretNames {
    pub apps: String,
    pub webhook: String,
    pub models: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct StageQueues {
    pub queue: QueueAddress,
    pub dead_letters: QueueAddress,
}

#[derive(Clone, Debug, Deserialize)]
pub struct QueueAddress {
    pub url: String,
    pub arn: String,
}

pub struct Deployment {
    pub description: StackDescription,
    pub(crate) clients: Arc<Clients>,
    pub secrets: Secrets,
}

impl Deployment {
    pub async fn find(stack_name: &str) -> Result<Self, Failure> {
        let clients = Clients::for_operator().await?;
        let secrets = Secrets::new(clients.clone());
        let Some(json) = secrets.find(&format!("{stack_name}/description")).await? else {
            let region = clients.config().region().map(ToString::to_string).unwrap_or_default();
            return Err(Failure::permanent(format!(
                "there is no Gavel stack named {stack_name:?} in {region}: deploy it, or check the name and the region"
            )));
        };
        let description = serde_json::from_str(json.expose_secret()).map_err(|error| {
            Failure::permanent(format!("the description of {stack_name} can't be read: deploy it with this release"))
                .caused_by(error)
        })?;
        Ok(Self { description, clients, secrets })
    }

    /// Whose credentials these are, such as `assumed-role/Admin/alice`. The account is left out.
    pub async fn caller(&self) -> Result<String, Failure> {
        let reply = aws_sdk_sts::Client::new(self.clients.config()).get_caller_identity().send().await;
        let arn = reply.map_err(|error| failed("sts:GetCallerIdentity", error))?.arn.unwrap_or_default();
        Ok(arn.rsplit(':').next().unwrap_or_default().to_owned())
    }

    pub fn table(&self) -> Table {
        Table::new(Arc::new(DynamoStore::new(self.clients.clone(), &self.description.table)), Arc::new(SystemClock))
    }

    pub fn queue(&self) -> Arc<dyn Queue> {
        let urls = |pick: fn(&StageQueues) -> &QueueAddress| {
            self.description.queues.iter().map(|(stage, queues)| (*stage, pick(queues).url.clone())).collect()
        };
        let (queues, dead_letters) = (urls(|queues| &queues.queue), urls(|queues| &queues.dead_letters));
        Arc::new(SqsQueue::new(self.clients.clone(), queues, dead_letters))
    }

    pub fn tokens(&self, function: TokenFunction) -> Result<Arc<LambdaTokens>, Failure> {
        Ok(Arc::new(LambdaTokens::new(self.clients.clone(), self.function(&format!("token-{function}"))?)))
    }

    pub fn queues(&self, stage: Stage) -> Result<&StageQueues, Failure> {
        let unknown = || Failure::permanent(format!("the stack describes no {stage} queue"));
        self.description.queues.get(&stage).ok_or_else(unknown)
    }

    /// Lambda's name for a function such as `review`.
    pub fn function(&self, name: &str) -> Result<&str, Failure> {
        let unknown = || Failure::permanent(format!("the stack describes no {name} function"));
        self.description.functions.get(name).map(String::as_str).ok_or_else(unknown)
    }
}
