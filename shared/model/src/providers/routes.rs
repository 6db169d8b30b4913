//! The operator's endpoints and keys, and which of them a call goes to.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use gavel_pipeline::Failure;
use http::HeaderValue;
use parking_lot::Mutex;
use secrecy::SecretString;

use super::activity::Activity;
use super::bedrock::Aws;
use super::draft::Draft;
use super::endpoint::{ANTHROPIC_URL, Endpoint, OPENAI_URL};
use super::fitted::Fitted;
use super::keys::Keys;
use super::lessons::Lesson;
use super::rejection::CallError;
use super::{agent, anthropic, bedrock, openai};
use crate::env::{self, Vars};
use crate::{ModelId, Provider};

pub struct Providers {
    anthropic: Endpoint,
    openai: Endpoint,
    /// Set to replace the region's own endpoint.
    bedrock: Option<Endpoint>,
    keys: Arc<dyn Keys>,
    aws: Option<Aws>,
    agents: bool,
    workspace: Option<HeaderValue>,
    pub(super) silence: Option<Duration>,
    /// What each model's server has taught this process.
    pub(super) learned: Mutex<HashMap<ModelId, Vec<Lesson>>>,
    pub(super) activity: Activity,
    vars: Vars,
}

impl Providers {
    pub fn from_env() -> Result<Self, Failure> {
        Self::from_vars(env::all())
    }

    /// Takes these variables as the whole environment.
    pub fn from_vars(vars: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Result<Self, Failure> {
        let vars: Vars = vars.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        let var = |name: &str| vars.get(name).map(|value| value.trim()).filter(|value| !value.is_empty());
        let endpoint = |name, default| Endpoint::new(name, var(name).unwrap_or(default));
        let key = |provider: Provider| Some((provider, SecretString::from(var(&provider.key_variable())?)));
        let keys: HashMap<_, _> = [Provider::Anthropic, Provider::OpenAi].into_iter().filter_map(key).collect();
        Ok(Self {
            anthropic: endpoint("ANTHROPIC_BASE_URL", ANTHROPIC_URL)?,
            openai: endpoint("OPENAI_BASE_URL", OPENAI_URL)?,
            bedrock: var(bedrock::URL_VARIABLE).map(|url| Endpoint::new(bedrock::URL_VARIABLE, url)).transpose()?,
            keys: Arc::new(keys),
            aws: None,
            agents: false,
            workspace: var("ANTHROPIC_WORKSPACE_ID").map(workspace).transpose()?,
            silence: var("GAVEL_TIMEOUT_SECONDS").map(silence).transpose()?,
            learned: Mutex::default(),
            activity: Activity::default(),
            vars,
        })
    }

    /// Replaces the keys from the environment.
    #[must_use]
    pub fn with_keys(self, keys: Arc<dyn Keys>) -> Self {
        Self { keys, ..self }
    }

    /// Allows `bedrock/` models.
    #[must_use]
    pub fn with_aws(self, credentials: impl ProvideCredentials + 'static, region: impl ToString) -> Self {
        Self { aws: Some(Aws::new(SharedCredentialsProvider::new(credentials), region.to_string())), ..self }
    }

    /// Allows `agent/` models, which run a program on this machine.
    #[must_use]
    pub fn with_agents(self) -> Self {
        Self { agents: true, ..self }
    }

    /// Sets how long a call may send nothing. It overrides `GAVEL_TIMEOUT_SECONDS` and each server's default.
    #[must_use]
    pub fn with_silence(self, silence: Duration) -> Self {
        Self { silence: Some(silence), ..self }
    }

    pub fn activity(&self) -> Activity {
        self.activity.clone()
    }

    pub(super) fn host(&self, model: &ModelId) -> &str {
        match model.provider() {
            Provider::Anthropic => self.anthropic.host(),
            Provider::OpenAi => self.openai.host(),
            Provider::Bedrock | Provider::Agent => "",
        }
    }

    pub(super) async fn send(&self, call: &Fitted<'_>) -> Result<Draft, CallError> {
        let (model, keys) = (call.model, &*self.keys);
        let unavailable = |why| Err(Failure::permanent(format!("{model} {why}")).into());
        match (model.provider(), &self.aws) {
            (Provider::Anthropic, _) => {
                self.anthropic.post_with_key(keys, call, &anthropic::post(call, self.workspace.as_ref())).await
            }
            (Provider::OpenAi, _) => self.openai.post_with_key(keys, call, &openai::post(call)).await,
            (Provider::Bedrock, Some(aws)) => aws.send(self.bedrock.as_ref(), call).await,
            (Provider::Bedrock, None) => unavailable("needs AWS credentials and a region"),
            (Provider::Agent, _) if self.agents => Ok(agent::send(&self.vars, call).await?),
            (Provider::Agent, _) => unavailable("runs only from the command line"),
        }
    }
}

fn silence(seconds: &str) -> Result<Duration, Failure> {
    let seconds = seconds.parse().ok().filter(|seconds| (1..=86_400).contains(seconds));
    seconds.map(Duration::from_secs).ok_or_else(|| Failure::permanent("GAVEL_TIMEOUT_SECONDS is from 1 to 86400"))
}

fn workspace(id: &str) -> Result<HeaderValue, Failure> {
    id.try_into().map_err(|_| Failure::permanent("ANTHROPIC_WORKSPACE_ID must be an id such as wrkspc_01AbC"))
}
