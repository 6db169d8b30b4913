//! A deployed stack, and GitHub as that stack sees it. Tokens come from the stack's own `token` functions.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use gavel_app::{AppDescription, Description, Grant, Persona, TokenFunction};
use gavel_aws::Deployment;
use gavel_github::{DEFAULT_API_URL, GitHub, HttpTransport, Repo};
use gavel_model::ModelId;
use gavel_pipeline::{Failure, Repository, SystemClock, Table};
use gavel_records::Event;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep};

/// How many repositories or pull requests are read at once.
pub(crate) const AT_ONCE: usize = 8;
const POLL: Duration = Duration::from_millis(300);

pub struct Stack {
    pub(crate) deployment: Deployment,
    pub(crate) table: Table,
    pub(crate) api_url: String,
    pub(crate) transport: Arc<HttpTransport>,
    github: GitHub,
}

impl Stack {
    pub async fn find(name: &str) -> Result<Self, Failure> {
        let deployment = Deployment::find(name).await?;
        let api_url = deployment.description.settings.get("GITHUB_API_URL").map_or(DEFAULT_API_URL, String::as_str);
        let (api_url, transport) = (api_url.to_owned(), Arc::new(HttpTransport::new()));
        let tokens = deployment.tokens(TokenFunction::Read)?;
        let github = GitHub::new(&api_url, transport.clone(), tokens, Arc::new(SystemClock));
        Ok(Self { table: deployment.table(), deployment, api_url, transport, github })
    }

    pub(crate) fn setting(&self, name: &str) -> Option<&str> {
        self.deployment.description.settings.get(name).map(String::as_str)
    }

    pub(crate) fn webhook_url(&self) -> &str {
        &self.deployment.description.webhook_url
    }

    pub(crate) fn models_in(&self, setting: &str) -> Result<Vec<ModelId>, Failure> {
        let names = self.setting(setting).unwrap_or_default().split(',').filter(|name| !name.trim().is_empty());
        names.map(|name| name.parse().map_err(|error| Failure::permanent(format!("{setting}: {error}")))).collect()
    }

    pub(crate) fn see_log(&self, function: &str) -> String {
        format!("see why: aws logs tail /aws/lambda/{}", self.deployment.function(function).unwrap_or(function))
    }

    /// `None` while the secret has no value.
    pub(crate) async fn secret<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Failure> {
        let secrets = &self.deployment.secrets;
        if secrets.find(name).await?.is_some() { secrets.json(name).await.map(Some) } else { Ok(None) }
    }

    pub(crate) async fn put_secret(&self, name: &str, value: &impl Serialize) -> Result<(), Failure> {
        let json = serde_json::to_string(value).expect("a secret is plain data");
        self.deployment.secrets.put(name, &json.into()).await
    }

    /// Every model that a run may call.
    pub(crate) fn models(&self) -> Result<BTreeSet<ModelId>, Failure> {
        let lists = ["GAVEL_MODEL", "GAVEL_FAST_MODEL", "GAVEL_ALLOWED_MODELS"].map(|name| self.models_in(name));
        Ok(lists.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }

    pub(crate) async fn apps(&self) -> Result<Description, Failure> {
        self.deployment.tokens(TokenFunction::Redeliver)?.describe().await
    }

    pub(crate) fn read(&self, repository: &Repository) -> Repo {
        self.github.repo(repository, Persona::Gatekeeper, Grant::Read)
    }

    /// The local user and the AWS identity, for the audit.
    pub(crate) async fn who(&self) -> Result<String, Failure> {
        let caller = self.deployment.caller().await?;
        let user = ["USER", "USERNAME"].iter().find_map(|name| std::env::var(name).ok());
        Ok(user.map_or_else(|| format!("AWS {caller}"), |user| format!("{user} (AWS {caller})")))
    }

    /// What `dispatch` answered to an event, or `None` if it has not within `patience`.
    pub(crate) async fn answer_to(&self, event: &Event, patience: Duration) -> Result<Option<String>, Failure> {
        let deadline = Instant::now() + patience;
        loop {
            let answer = self.table.result(&event.answer_key()).await?;
            if answer.is_some() || Instant::now() >= deadline {
                return Ok(answer);
            }
            sleep(POLL).await;
        }
    }
}

/// The repositories that an App serves: all of them, or those in `only`, each of which must be among them.
pub(crate) fn repositories(app: &AppDescription, only: &[String]) -> Result<Vec<Repository>, Failure> {
    let mut all = Vec::new();
    for installation in &app.installations {
        for found in &installation.repositories {
            all.push(Repository { installation: installation.id, id: found.id, name: found.name.clone() });
        }
    }
    if let Some(name) = only.iter().find(|name| !all.iter().any(|found| found.name.eq_ignore_ascii_case(name))) {
        return Err(Failure::permanent(format!("{} serves no repository named {name:?}", app.slug)));
    }
    all.retain(|found| only.is_empty() || only.iter().any(|name| found.name.eq_ignore_ascii_case(name)));
    Ok(all)
}

/// 256 bits, in hex.
pub(crate) fn random() -> Result<String, Failure> {
    let mut bytes = [0; 32];
    aws_lc_rs::rand::fill(&mut bytes).map_err(|_| Failure::permanent("the system gives no random numbers"))?;
    Ok(hex::encode(bytes))
}
