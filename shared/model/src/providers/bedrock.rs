//! Amazon Bedrock's Converse API, signed with the caller's own AWS credentials.

use std::sync::OnceLock;
use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use gavel_pipeline::Failure;
use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::reply::claude_stop;
use super::{Endpoint, claude_schema};
use crate::{Completion, ModelId, Request, Usage};

/// The name that the AWS SDKs read.
pub(super) const URL_VARIABLE: &str = "AWS_ENDPOINT_URL_BEDROCK_RUNTIME";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Converse {
    output: Output,
    stop_reason: Option<String>,
    usage: Tokens,
}

#[derive(Deserialize)]
struct Output {
    message: Option<Message>,
}

#[derive(Deserialize)]
struct Message {
    content: Vec<Block>,
}

#[derive(Deserialize)]
struct Block {
    text: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tokens {
    input_tokens: u64,
    cache_read_input_tokens: u64,
    cache_write_input_tokens: u64,
    output_tokens: u64,
}

pub(super) struct Aws {
    credentials: SharedCredentialsProvider,
    region: String,
    regional: OnceLock<Result<Endpoint, Failure>>,
}

impl Aws {
    pub fn new(credentials: SharedCredentialsProvider, region: String) -> Self {
        Self { credentials, region, regional: OnceLock::new() }
    }

    pub async fn complete(
        &self,
        endpoint: Option<&Endpoint>,
        model: &ModelId,
        request: &Request,
    ) -> Result<Completion, Failure> {
        let endpoint = endpoint.map_or_else(|| self.regional(), Ok)?;
        let path = format!("model/{}/converse", utf8_percent_encode(model.name(), RESERVED));
        let body = body(model, request).to_string();
        let credentials = self.credentials.provide_credentials().await.map_err(|error| no_credentials(model, error))?;
        let headers = self
            .signature(credentials, endpoint.url(&path).as_str(), &body)
            .ok_or_else(|| Failure::permanent(format!("the AWS credentials cannot sign a request to {model}")))?;
        let Converse { output, stop_reason, usage } = endpoint.post(model, &path, headers, body).await?.json(model)?;
        let blocks = output.message.into_iter().flat_map(|message| message.content);
        Ok(Completion {
            text: blocks.filter_map(|block| block.text).collect(),
            stop: claude_stop(stop_reason.as_deref()),
            usage: Usage {
                input: usage.input_tokens,
                cache_read: usage.cache_read_input_tokens,
                cache_write: usage.cache_write_input_tokens,
                output: usage.output_tokens,
            },
        })
    }

    fn regional(&self) -> Result<&Endpoint, Failure> {
        let endpoint = self.regional.get_or_init(|| {
            if self.region.is_empty() || !self.region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
                return Err(Failure::permanent("the AWS region must be a name such as us-east-1"));
            }
            Endpoint::new("the AWS region", &format!("https://bedrock-runtime.{}.amazonaws.com", self.region))
        });
        endpoint.as_ref().map_err(Failure::clone)
    }

    fn signature(&self, credentials: Credentials, url: &str, body: &str) -> Option<HeaderMap> {
        let identity = credentials.into();
        let params = SigningParams::builder().identity(&identity).region(&self.region).name("bedrock");
        let params = params.time(SystemTime::now()).settings(SigningSettings::default()).build().ok()?;
        let request = SignableRequest::new("POST", url, std::iter::empty(), SignableBody::Bytes(body.as_bytes()));
        let (instructions, _) = sign(request.ok()?, &params.into()).ok()?.into_parts();
        let header = |(name, value): (&str, &str)| {
            let mut value = HeaderValue::try_from(value).ok()?;
            value.set_sensitive(true);
            Some((HeaderName::try_from(name).ok()?, value))
        };
        instructions.headers().map(header).collect()
    }
}

fn no_credentials(model: &ModelId, error: CredentialsError) -> Failure {
    let message = format!("{model} needs AWS credentials: {error}");
    let slow = matches!(error, CredentialsError::ProviderTimedOut(_));
    if slow { Failure::retry(message) } else { Failure::permanent(message) }.caused_by(error)
}

fn body(model: &ModelId, request: &Request) -> Value {
    let mut body = json!({
        "messages": [{"role": "user", "content": [{"text": request.user}]}],
        "inferenceConfig": {"maxTokens": request.max_tokens},
    });
    if !request.system.trim().is_empty() {
        // A model without prompt caching refuses a request that has a cache point.
        let caches = ["anthropic.claude", "amazon.nova"].iter().any(|family| model.name().contains(family));
        let cache_point = caches.then(|| json!({"cachePoint": {"type": "default"}}));
        body["system"] = std::iter::once(json!({"text": request.system})).chain(cache_point).collect();
    }
    if let Some(schema) = &request.schema {
        let structure = json!({"jsonSchema": {"name": "answer", "schema": claude_schema::adapt(schema).to_string()}});
        body["outputConfig"] = json!({"textFormat": {"type": "json_schema", "structure": structure}});
    }
    body
}
