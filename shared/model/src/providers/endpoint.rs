//! One provider's address. A request follows no redirect, so a key goes nowhere else.

use std::net::IpAddr;
use std::sync::OnceLock;
use std::time::Duration;

use gavel_pipeline::Failure;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, StatusCode};
use reqwest::{Client, Url};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::time::Instant;

use super::draft::{Dialect, Draft};
use super::fitted::Fitted;
use super::keys::Keys;
use super::receive::{LastHeard, Receiver};
use super::rejection::CallError;
use crate::ModelId;

pub(super) const ANTHROPIC_URL: &str = "https://api.anthropic.com";
pub(super) const OPENAI_URL: &str = "https://api.openai.com/v1";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Endpoint {
    /// What the operator sets to change the address.
    setting: &'static str,
    base: Url,
    client: OnceLock<Client>,
    last_heard: LastHeard,
}

pub(super) struct Post {
    /// Already percent-encoded.
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
    pub dialect: Dialect,
}

impl Endpoint {
    /// The failure names the setting and not its value, which may hold a password.
    pub fn new(setting: &'static str, url: &str) -> Result<Self, Failure> {
        let base = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let base = base.ok_or_else(|| Failure::permanent(format!("{setting} must be an http:// or https:// URL")))?;
        Ok(Self { setting, base, client: OnceLock::new(), last_heard: LastHeard::default() })
    }

    pub fn host(&self) -> &str {
        self.base.host_str().unwrap_or_default()
    }

    fn is(&self, url: &str) -> bool {
        self.base.as_str().trim_end_matches('/') == url
    }

    fn is_loopback(&self) -> bool {
        let host = self.host().trim_matches(['[', ']']);
        host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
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
        let builder = builder.connect_timeout(CONNECT_TIMEOUT);
        let builder = if self.base.scheme() == "https" { builder } else { builder.tls_certs_only([]) };
        // A proxy can't reach this machine's loopback, and would be sent source that was meant to stay here.
        let builder = if self.is_loopback() { builder.no_proxy() } else { builder };
        let no_tls = "TLS could not be set up: check the system's certificates, and SSL_CERT_FILE if it is set";
        let client = builder.build().map_err(|error| Failure::permanent(no_tls).caused_by(error))?;
        Ok(self.client.get_or_init(|| client))
    }

    /// Sends the provider's key. If it is refused and a newer key has been stored since, tries that one.
    pub async fn post_with_key(&self, keys: &dyn Keys, call: &Fitted<'_>, post: &Post) -> Result<Draft, CallError> {
        let model = call.model;
        let key = keys.key(model.provider()).await?;
        // A local server or a gateway may need no key. The vendors always do.
        if key.is_none() && (self.is(ANTHROPIC_URL) || self.is(OPENAI_URL)) {
            let variable = model.provider().key_variable();
            return Err(Failure::permanent(format!("{model} needs a key: set {variable}")).into());
        }
        let reply = self.post_as(key.as_ref(), call, post).await;
        if !matches!(&reply, Err(CallError::Rejected(rejection)) if rejection.status == StatusCode::UNAUTHORIZED) {
            return reply;
        }
        match keys.fresh_key(model.provider()).await? {
            Some(fresh) if key.is_none_or(|refused| refused.expose_secret() != fresh.expose_secret()) => {
                self.post_as(Some(&fresh), call, post).await
            }
            _ => reply,
        }
    }

    async fn post_as(&self, key: Option<&SecretString>, call: &Fitted<'_>, post: &Post) -> Result<Draft, CallError> {
        let key = key.map(|key| key.expose_secret().trim());
        let mut headers = HeaderMap::new();
        if let Some(key) = key {
            let invalid =
                |_| Failure::permanent(format!("the key for {} holds a character that no key has", call.model));
            let mut bearer = HeaderValue::try_from(format!("Bearer {key}")).map_err(invalid)?;
            bearer.set_sensitive(true);
            headers.insert(AUTHORIZATION, bearer);
        }
        self.post(call, post, headers, key).await
    }

    /// `secret` is the part of `credentials` to mask if the server repeats it.
    pub async fn post(
        &self,
        call: &Fitted<'_>,
        post: &Post,
        credentials: HeaderMap,
        secret: Option<&str>,
    ) -> Result<Draft, CallError> {
        let request = self.client()?.post(self.url(&post.path)).headers(post.headers.clone()).headers(credentials);
        let request = request.header(CONTENT_TYPE, "application/json").body(post.body.to_string());
        let (last_heard, dialect) = (&self.last_heard, &post.dialect);
        let receiver = Receiver { call, last_heard, dialect, secret, started: Instant::now() };
        receiver.receive(request.send(), |error| self.unreachable(call.model, error)).await
    }

    fn unreachable(&self, model: &ModelId, error: reqwest::Error) -> Failure {
        let error = error.without_url();
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        let causes: Vec<_> = causes.map(ToString::to_string).collect();
        let mentions = |words| causes.iter().any(|cause| cause.contains(words));
        let advice = if mentions("certificate") {
            "to trust a private CA, add it to the system's certificates, or on Linux set SSL_CERT_FILE".to_owned()
        } else if mentions("tunnel error") {
            "check the proxy's address, user and password in HTTPS_PROXY, and that it allows this server".to_owned()
        } else {
            format!("check {}, and that the server can be reached", self.setting)
        };
        let (origin, cause) = (self.base.origin().ascii_serialization(), causes.last().map_or("", String::as_str));
        let message = format!("no answer from {model} at {origin}: {cause}; {advice}");
        if mentions("UnknownIssuer") { Failure::permanent(message) } else { Failure::retry(message) }.caused_by(error)
    }
}
