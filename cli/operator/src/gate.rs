//! A gate, wherever it runs, and GitHub as that gate sees it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use gavel_app::{AppDescription, Grant, Persona, Secret};
use gavel_github::{DEFAULT_API_URL, GitHub, HttpTransport, Repo};
use gavel_model::ModelId;
use gavel_pipeline::{Failure, Repository, SystemClock, Table};
use gavel_records::Event;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep};

use crate::host::Host;

/// How many repositories or pull requests are read at once.
pub(crate) const AT_ONCE: usize = 8;
const POLL: Duration = Duration::from_millis(300);

pub struct Gate {
    pub(crate) host: Box<dyn Host>,
    pub table: Table,
    pub(crate) api_url: String,
    pub(crate) transport: Arc<HttpTransport>,
    github: GitHub,
}

impl Gate {
    pub(crate) fn new(host: impl Host + 'static) -> Result<Self, Failure> {
        let api_url = host.settings().get("GITHUB_API_URL").map_or(DEFAULT_API_URL, String::as_str).to_owned();
        let transport = Arc::new(HttpTransport::new());
        let github = GitHub::new(&api_url, transport.clone(), host.tokens(Grant::Read)?, Arc::new(SystemClock));
        Ok(Self { table: host.table(), host: Box::new(host), api_url, transport, github })
    }

    /// By variable, such as `GAVEL_MODEL`.
    pub fn settings(&self) -> &BTreeMap<String, String> {
        self.host.settings()
    }

    pub(crate) fn setting(&self, name: &str) -> Option<&str> {
        self.host.settings().get(name).map(String::as_str)
    }

    pub(crate) fn models_in(&self, setting: &str) -> Result<Vec<ModelId>, Failure> {
        let names = self.setting(setting).unwrap_or_default().split(',').filter(|name| !name.trim().is_empty());
        names.map(|name| name.parse().map_err(|error| Failure::permanent(format!("{setting}: {error}")))).collect()
    }

    /// `None` while the secret has no value. A stack's can't be emptied, so an operator who starts over writes `null`.
    pub(crate) async fn secret<T: DeserializeOwned>(&self, secret: Secret) -> Result<Option<T>, Failure> {
        self.host.secret(secret).await?.map_or(Ok(None), |json| secret.parse(&json))
    }

    pub(crate) async fn put_secret(&self, secret: Secret, value: &impl Serialize) -> Result<(), Failure> {
        let json = serde_json::to_string(value).expect("a secret is plain data");
        self.host.put_secret(secret, &json.into()).await
    }

    /// Every model that a run may call.
    pub(crate) fn models(&self) -> Result<BTreeSet<ModelId>, Failure> {
        let lists = ["GAVEL_MODEL", "GAVEL_FAST_MODEL", "GAVEL_ALLOWED_MODELS"].map(|name| self.models_in(name));
        Ok(lists.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }

    pub(crate) fn read(&self, repository: &Repository) -> Repo {
        self.github.repo(repository, Persona::Gatekeeper, Grant::Read)
    }

    /// The local user and by what right they act, for the audit.
    pub(crate) async fn who(&self) -> Result<String, Failure> {
        let access = self.host.access().await?;
        let user = ["SUDO_USER", "USER", "USERNAME"].iter().find_map(|name| std::env::var(name).ok());
        Ok(format!("{} ({access})", user.as_deref().unwrap_or("the operator")))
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
