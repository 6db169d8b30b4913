//! One provider's address. A request follows no redirect, so a key goes nowhere else, and a reply is bounded.

use std::sync::OnceLock;

use gavel_pipeline::Failure;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, StatusCode};
use reqwest::{Client, Url};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::reply::Reply;
use super::{Keys, MAX_REPLY_MIB};
use crate::ModelId;

pub(super) struct Endpoint {
    base: Url,
    client: OnceLock<Client>,
}

impl Endpoint {
    /// The failure names the setting and not its value, which may hold a password.
    pub fn new(setting: &str, url: &str) -> Result<Self, Failure> {
        let base = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let base = base.ok_or_else(|| Failure::permanent(format!("{setting} must be an http:// or https:// URL")))?;
        Ok(Self { base, client: OnceLock::new() })
    }

    pub fn is(&self, url: &str) -> bool {
        self.base.as_str().trim_end_matches('/') == url
    }

    /// `path` is already percent-encoded.
    pub fn url(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{path}", self.base.path().trim_end_matches('/')));
        url
    }

    /// Loading the system's root certificates is slow, so it waits for the first call, and `http` needs none.
    fn client(&self) -> Result<&Client, Failure> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let builder = Client::builder().redirect(reqwest::redirect::Policy::none()).user_agent("gavel");
        let builder = if self.base.scheme() == "https" { builder } else { builder.tls_certs_only([]) };
        let client = builder.build().map_err(|error| Failure::permanent("TLS could not be set up").caused_by(error))?;
        Ok(self.client.get_or_init(|| client))
    }

    /// Sends the provider's key, and once more with a newer key if that one has just been replaced.
    pub async fn post_with_key(
        &self,
        keys: &dyn Keys,
        model: &ModelId,
        path: &str,
        headers: HeaderMap,
        body: &Value,
    ) -> Result<Reply, Failure> {
        let key = keys.key(model.provider()).await?;
        // A local server or a gateway may need no key. The vendors always do.
        if key.is_none() && (self.is(super::anthropic::DEFAULT_URL) || self.is(super::openai::DEFAULT_URL)) {
            let variable = format!("{}_API_KEY", model.provider().as_str().to_uppercase());
            return Err(Failure::permanent(format!("{model} needs a key: set {variable}")));
        }
        let reply = self.post(model, path, with_key(headers.clone(), model, key.as_ref())?, body.to_string()).await?;
        if reply.status != StatusCode::UNAUTHORIZED {
            return Ok(reply);
        }
        match keys.fresh_key(model.provider()).await? {
            Some(fresh) if key.is_none_or(|refused| refused.expose_secret() != fresh.expose_secret()) => {
                self.post(model, path, with_key(headers, model, Some(&fresh))?, body.to_string()).await
            }
            _ => Ok(reply),
        }
    }

    /// Any reply is `Ok`, whatever its status.
    pub async fn post(&self, model: &ModelId, path: &str, headers: HeaderMap, json: String) -> Result<Reply, Failure> {
        let request = self.client()?.post(self.url(path)).headers(headers).header(CONTENT_TYPE, "application/json");
        let mut response = request.body(json).send().await.map_err(|error| self.unreachable(model, error))?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.unreachable(model, error))? {
            if bytes.len() + chunk.len() > MAX_REPLY_MIB << 20 {
                return Err(Failure::permanent(format!("the reply of {model} is larger than {MAX_REPLY_MIB} MiB")));
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(Reply { status: response.status(), headers: response.headers().clone(), bytes })
    }

    fn unreachable(&self, model: &ModelId, error: reqwest::Error) -> Failure {
        let error = error.without_url();
        let cause = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source()).last();
        let (cause, origin) = (cause.map(ToString::to_string).unwrap_or_default(), self.base.origin());
        Failure::retry(format!("no answer from {model} at {}: {cause}", origin.ascii_serialization())).caused_by(error)
    }
}

fn with_key(mut headers: HeaderMap, model: &ModelId, key: Option<&SecretString>) -> Result<HeaderMap, Failure> {
    if let Some(key) = key {
        let mut value = HeaderValue::try_from(format!("Bearer {}", key.expose_secret().trim()))
            .map_err(|_| Failure::permanent(format!("the key for {model} holds a character that no key has")))?;
        value.set_sensitive(true);
        headers.insert(AUTHORIZATION, value);
    }
    Ok(headers)
}
