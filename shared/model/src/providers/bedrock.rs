//! Amazon Bedrock's Converse API, signed with the caller's own AWS credentials.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use gavel_pipeline::Failure;
use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::draft::{Dialect, Draft, text};
use super::endpoint::{Endpoint, Post};
use super::fitted::Fitted;
use super::rejection::CallError;
use super::schema;
use crate::{ModelId, Usage};

/// The name that the AWS SDKs read.
pub(super) const URL_VARIABLE: &str = "AWS_ENDPOINT_URL_BEDROCK_RUNTIME";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub(super) struct Aws {
    credentials: SharedCredentialsProvider,
    region: String,
    /// A wrong region fails only the calls that need it.
    regional: Result<Endpoint, Failure>,
}

impl Aws {
    pub fn new(credentials: SharedCredentialsProvider, region: String) -> Self {
        let is_name = !region.is_empty() && region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        let regional = if is_name {
            Endpoint::new("the AWS region", &format!("https://bedrock-runtime.{region}.amazonaws.com"))
        } else {
            Err(Failure::permanent("the AWS region must be a name such as us-east-1"))
        };
        Self { credentials, region, regional }
    }

    pub async fn send(&self, endpoint: Option<&Endpoint>, call: &Fitted<'_>) -> Result<Draft, CallError> {
        let (endpoint, model) = (endpoint.map_or(self.regional.as_ref(), Ok).map_err(Failure::clone)?, call.model);
        let path = format!("model/{}/converse", utf8_percent_encode(model.name(), RESERVED));
        let dialect = Dialect { read_event: |_, _| {}, read_body };
        let post = Post { path, headers: HeaderMap::new(), body: body(call), dialect };
        let credentials = self.credentials.provide_credentials().await.map_err(|error| no_credentials(model, error))?;
        let signature = self
            .signature(credentials.clone(), endpoint.url(&post.path).as_str(), &post.body.to_string())
            .ok_or_else(|| Failure::permanent(format!("the AWS credentials cannot sign a request to {model}")))?;
        endpoint.post(call, &post, signature, credentials.session_token()).await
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

fn body(call: &Fitted) -> Value {
    let blocks = |(text, is_cached): (&str, bool)| {
        let point =
            (is_cached && call.accepts.has_cache_points).then(|| json!({"cachePoint": call.cache_mark("default")}));
        std::iter::once(json!({"text": text})).chain(point)
    };
    let content: Value = call.request.parts().into_iter().flat_map(blocks).collect();
    let mut body = json!({
        "messages": [{"role": "user", "content": content}],
        "inferenceConfig": {"maxTokens": call.max_tokens()},
    });
    let system = call.system();
    if !system.trim().is_empty() {
        body["system"] = blocks((&system, true)).collect();
    }
    if let Some(schema) = call.schema() {
        let structure = json!({"jsonSchema": {"name": "answer", "schema": schema::for_claude(schema).to_string()}});
        body["outputConfig"]["textFormat"] = json!({"type": "json_schema", "structure": structure});
    }
    if let Some(effort) = call.effort() {
        body["outputConfig"]["effort"] = json!(effort);
    }
    if let Some(kind) = call.thinking() {
        body["additionalModelRequestFields"] = json!({"thinking": {"type": kind}});
    }
    body
}

fn read_body(draft: &mut Draft, reply: &Value) -> bool {
    for block in reply["output"]["message"]["content"].as_array().into_iter().flatten() {
        draft.text += text(&block["text"]);
        draft.thinking_bytes += text(&block["reasoningContent"]["reasoningText"]["text"]).len();
    }
    draft.stop_reason = reply["stopReason"].as_str().map(str::to_owned);
    let count = |name: &str| reply["usage"][name].as_u64().unwrap_or(0);
    draft.usage = Usage {
        input: count("inputTokens"),
        cache_read: count("cacheReadInputTokens"),
        cache_write: count("cacheWriteInputTokens"),
        output: count("outputTokens"),
        ..Usage::default()
    };
    reply["output"].is_object()
}
