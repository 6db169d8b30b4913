//! The real [`Model`]: sends a call to the provider that the model's name gives, and ends it within its timeout.
//!
//! Endpoints and keys come only from the operator. No failure repeats a key, a prompt or a provider's free text.

mod agent;
mod anthropic;
mod bedrock;
mod claude_schema;
mod endpoint;
mod keys;
mod openai;
mod reply;
mod whole_prompt;

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use gavel_pipeline::Failure;

pub use self::agent::installed_agents;
use self::bedrock::Aws;
use self::endpoint::Endpoint;
use self::keys::FixedKeys;
pub use self::keys::Keys;
use crate::{Completion, Model, ModelId, Provider, Request, env};

/// Several times the longest answer that any model gives.
const MAX_REPLY_MIB: usize = 8;

type Vars = BTreeMap<String, String>;

pub struct Providers {
    anthropic: Endpoint,
    openai: Endpoint,
    /// Replaces the region's own.
    bedrock: Option<Endpoint>,
    keys: Arc<dyn Keys>,
    aws: Option<Aws>,
    agents: bool,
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
        let key = |name| var(name).map(Into::into);
        Ok(Self {
            anthropic: endpoint("ANTHROPIC_BASE_URL", anthropic::DEFAULT_URL)?,
            openai: endpoint("OPENAI_BASE_URL", openai::DEFAULT_URL)?,
            bedrock: var(bedrock::URL_VARIABLE).map(|url| Endpoint::new(bedrock::URL_VARIABLE, url)).transpose()?,
            keys: Arc::new(FixedKeys { anthropic: key("ANTHROPIC_API_KEY"), openai: key("OPENAI_API_KEY") }),
            aws: None,
            agents: false,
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

    /// The providers' own servers refuse a prompt that is too long. One that imitates them may not.
    fn may_cut_prompts(&self, model: &ModelId) -> bool {
        match model.provider() {
            Provider::Anthropic => !self.anthropic.is(anthropic::DEFAULT_URL),
            Provider::OpenAi => !self.openai.is(openai::DEFAULT_URL),
            Provider::Bedrock | Provider::Agent => false,
        }
    }

    async fn call(&self, model: &ModelId, request: &Request) -> Result<Completion, Failure> {
        match (model.provider(), &self.aws) {
            (Provider::Anthropic, _) => anthropic::complete(&self.anthropic, &*self.keys, model, request).await,
            (Provider::OpenAi, _) => openai::complete(&self.openai, &*self.keys, model, request).await,
            (Provider::Bedrock, Some(aws)) => aws.complete(self.bedrock.as_ref(), model, request).await,
            (Provider::Bedrock, None) => Err(Failure::permanent(format!("{model} needs AWS credentials and a region"))),
            (Provider::Agent, _) if self.agents => agent::complete(&self.vars, model, request).await,
            (Provider::Agent, _) => Err(Failure::permanent(format!("{model} runs only from the command line"))),
        }
    }
}

#[async_trait]
impl Model for Providers {
    async fn complete(&self, model: &ModelId, request: &Request) -> Result<Completion, Failure> {
        let whole = async {
            let mut completion = self.call(model, request).await?;
            if self.may_cut_prompts(model) {
                whole_prompt::check_count(model, request, completion.usage.prompt())?;
                let ask = async |probe| self.call(model, &probe).await;
                whole_prompt::check_window(model, request, &mut completion, ask).await?;
            }
            Ok(completion)
        };
        let late = |_| Failure::retry(format!("{model} did not answer in {} seconds", request.timeout.as_secs()));
        tokio::time::timeout(request.timeout, whole).await.map_err(late)?
    }
}
