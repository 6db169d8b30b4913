//! Sends webhooks to the public address as GitHub would, and follows one event as far as `dispatch`.

use std::time::Duration;

use aws_lc_rs::hmac;
use gavel_app::Secret;
use gavel_github::Transport;
use gavel_intake::WebhookSecret;
use gavel_pipeline::Failure;
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::check::{Check, Fault, Finding, fault};
use crate::Gate;
use crate::gate::random;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(20);

impl Gate {
    pub(super) async fn check_entrance(&self) -> Vec<Check> {
        match self.ping().await {
            Ok(secret) => vec![
                Check::new("webhook", Ok("took a signed ping and refused a forged one".into())),
                Check::new("event", self.follow_event(secret.current.expose_secret()).await),
            ],
            Err(fault) => vec![Check::new("webhook", Err(fault))],
        }
    }

    async fn ping(&self) -> Result<WebhookSecret, Fault> {
        let secret: Option<WebhookSecret> = self.secret(Secret::Webhook).await?;
        let secret = secret.ok_or_else(|| fault("there is no webhook secret", "run `gavel setup`"))?;
        let (ping, forged) = (json!({ "zen": "gavel doctor" }), random()?);
        for (kind, key, expected) in [("signed", secret.current.expose_secret(), 200), ("forged", &forged, 401)] {
            let status = self.send_webhook("ping", "doctor", &ping, key).await;
            let status = status.map_err(|failure| fault(failure, self.host.log_hint("intake")))?;
            if status != expected {
                return Err(fault(format!("a {kind} ping got {status}, not {expected}"), self.host.log_hint("intake")));
            }
        }
        Ok(secret)
    }

    /// A press of Re-run on a commit that does not exist is stored, queued and answered, and changes nothing.
    async fn follow_event(&self, key: &str) -> Finding {
        let delivery = random()?;
        let payload = json!({
            "action": "rerequested",
            "check_suite": { "head_sha": "0".repeat(40) },
            "installation": { "id": 0 },
            "repository": { "id": 0, "full_name": "gavel/doctor" },
            "sender": { "login": "doctor" },
        });
        let event = gavel_intake::event("check_suite", &delivery, &payload, self.table.now()).ok().flatten();
        let event = event.ok_or_else(|| Failure::permanent("intake would ignore the test event"))?;
        let status = self.send_webhook("check_suite", &delivery, &payload, key).await?;
        if status != 202 {
            return Err(fault(format!("intake answered {status}, and did not queue it"), self.host.log_hint("intake")));
        }
        let late = format!("dispatch did not handle it in {} seconds", ANSWER_TIMEOUT.as_secs());
        self.answer_to(&event, ANSWER_TIMEOUT).await?.ok_or_else(|| fault(late, self.host.log_hint("dispatch")))?;
        Ok("went from the public address through the store and the queue to dispatch".into())
    }

    async fn send_webhook(&self, event: &str, delivery: &str, payload: &Value, key: &str) -> Result<u16, Failure> {
        let body = payload.to_string().into_bytes();
        let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()), &body);
        let request = http::Request::post(self.host.webhook_url())
            .header("content-type", "application/json")
            .header("x-github-event", event)
            .header("x-github-delivery", delivery)
            .header("x-hub-signature-256", format!("sha256={}", hex::encode(signature)))
            .body(body)
            .map_err(|_| Failure::permanent("the webhook's address is not a URL"))?;
        let reply = self.transport.send(request).await;
        let unreachable =
            |cause| Failure::retry(format!("{} did not answer", self.host.webhook_url())).caused_by(cause);
        Ok(reply.map_err(unreachable)?.status().as_u16())
    }
}
