//! Sends webhooks to an App's hook. Whatever its URL says, the only address ever dialled is 127.0.0.1.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;
use url::Url;

use super::state::Refusal;
use super::{FakeGitHub, Webhook};

/// How long GitHub waits for an answer.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sending {
    /// Sends plain HTTP to this port, with the hook's host in `Host`. An emulator of API Gateway routes by that.
    pub port: Option<u16>,
    /// More copies of each webhook, sent at the same time.
    pub repeats: u8,
    /// Sends nothing, and lists the delivery as unanswered.
    pub drop: bool,
    pub signature: Signature,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Signature {
    #[default]
    Good,
    Bad,
    Missing,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Delivered {
    /// Such as `pull_request.opened`.
    pub name: String,
    pub guid: String,
    /// Zero when there was no answer.
    pub status: u16,
}

/// The URL to dial and the `Host` to name.
fn destination(hook: &str, port: Option<u16>) -> Result<(String, String), Refusal> {
    let url = Url::parse(hook).map_err(|_| format!("the hook {hook} is not a URL"))?;
    let local = url.scheme() == "http" && matches!(url.host_str(), Some("127.0.0.1" | "localhost"));
    let port = port.or(url.port_or_known_default().filter(|_| local));
    let port = port.ok_or(format!("the hook {hook} is not plain HTTP on loopback: give a `port` to send it to"))?;
    Ok((format!("http://127.0.0.1:{port}{}", &url[url::Position::BeforePath..]), url.authority().into()))
}

impl FakeGitHub {
    /// Sends the queued webhooks in order, and lists each attempt among the App's deliveries.
    /// If a hook can't be reached from here, they stay queued.
    pub async fn deliver(&self, sending: &Sending) -> Result<Vec<Delivered>, Refusal> {
        let client = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
        let client = client.tls_certs_only([]).timeout(PATIENCE).build().map_err(|error| error.to_string())?;
        let mut delivered = Vec::new();
        while let Some((webhook, request)) = self.next_request(&client, sending)? {
            let mut attempts = JoinSet::new();
            for request in (0..=sending.repeats).filter_map(|_| request.try_clone()) {
                let dropped = sending.drop;
                attempts.spawn(async move {
                    if dropped { 0 } else { request.send().await.map_or(0, |reply| reply.status().as_u16()) }
                });
            }
            for status in attempts.join_all().await {
                self.record_delivery(&webhook, status);
                delivered.push(Delivered { name: webhook.name(), guid: webhook.guid.clone(), status });
            }
        }
        Ok(delivered)
    }

    fn next_request(
        &self,
        client: &reqwest::Client,
        sending: &Sending,
    ) -> Result<Option<(Webhook, reqwest::RequestBuilder)>, Refusal> {
        let mut state = self.state();
        let Some(app) = state.outbox.first().map(|webhook| &state.apps[&webhook.app_id]) else { return Ok(None) };
        let hook = app.hook.clone().ok_or(format!("the App {} has no hook", app.slug))?;
        let (url, host) = destination(&hook.url, sending.port)?;
        let webhook = state.outbox.remove(0);
        let (mut sent, mut content_type) = (webhook.clone(), "application/json");
        if hook.content_type == "form" {
            sent.body = format!("payload={}", form_urlencoded::byte_serialize(&sent.body).collect::<String>()).into();
            content_type = "application/x-www-form-urlencoded";
        }
        let request = client
            .post(url)
            .header("host", host)
            .header("content-type", content_type)
            .header("user-agent", "GitHub-Hookshot/fake")
            .header("x-github-event", &sent.event)
            .header("x-github-delivery", &sent.guid)
            .header("x-github-hook-installation-target-type", "integration")
            .header("x-github-hook-installation-target-id", sent.app_id);
        let request = match sending.signature {
            Signature::Good => request.header("x-hub-signature-256", sent.signature(&hook.secret)),
            Signature::Bad => request.header("x-hub-signature-256", sent.signature(hook.secret + "-wrong")),
            Signature::Missing => request,
        };
        Ok(Some((webhook, request.body(sent.body))))
    }
}

#[cfg(test)]
mod tests {
    use super::destination;

    #[test]
    fn a_hook_elsewhere_is_only_ever_a_host_header() {
        let hook = "https://api.gavel.invalid/webhook?a=1";
        assert!(destination(hook, None).unwrap_err().contains("not plain HTTP on loopback"));
        let (url, host) = destination(hook, Some(7)).unwrap();
        assert_eq!((url.as_str(), host.as_str()), ("http://127.0.0.1:7/webhook?a=1", "api.gavel.invalid"));
    }
}
