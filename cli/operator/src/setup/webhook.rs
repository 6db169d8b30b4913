//! Makes GitHub and `intake` agree on the webhook's address and secret.
//!
//! `intake` learns a new secret before GitHub does, and keeps the old one until GitHub has stopped using it.
//! A rotation that is cut short leaves both stored, and the next `gavel setup` finishes it.

use std::time::Duration;

use gavel_app::{AppSecret, Secret};
use gavel_intake::WebhookSecret;
use gavel_pipeline::Failure;
use secrecy::ExposeSecret;
use serde_json::json;
use tokio::time::sleep;

use super::session::{Rotation, Session};
use crate::gate::random;

/// After a signature fails, `intake` reads the secret again, unless it did within two seconds.
const INTAKE_REFRESH_TIME: Duration = Duration::from_secs(3);
/// GitHub gives up on a delivery after ten seconds.
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(10);

impl Session<'_> {
    pub(super) async fn connect_webhook(&mut self, apps: &AppSecret) -> Result<(), Failure> {
        let stored: Option<WebhookSecret> = self.gate.secret(Secret::Webhook).await?;
        let rotate = self.wanted.rotate == Some(Rotation::WebhookSecret);
        let secret = match stored {
            None => {
                let secret =
                    self.store_webhook_secret(WebhookSecret { current: random()?.into(), previous: None }).await?;
                self.did("Stored the webhook secret.".into());
                secret
            }
            Some(WebhookSecret { current, previous: None }) if rotate => {
                self.store_webhook_secret(WebhookSecret { current: random()?.into(), previous: Some(current) }).await?
            }
            Some(stored) => stored,
        };
        if secret.previous.is_some() {
            (self.tell)("Moving GitHub to the new webhook secret.");
            sleep(INTAKE_REFRESH_TIME).await;
        }
        // GitHub never shows its copy of the secret, so set it every time.
        match self.sign_in(apps.clone()).set_hook(self.gate.host.webhook_url(), &secret.current).await {
            // An App that was made by hand may have no webhook, and the API can't add one.
            Err(failure) if failure.is_permanent() => {
                return Err(Failure::permanent(format!(
                    "the webhook of {} was not set: {failure}. If the App has none, make its webhook active in its \
                     settings, with the address {}, and run `gavel setup` again",
                    apps.gatekeeper.slug,
                    self.gate.host.webhook_url(),
                )));
            }
            set => set?,
        }
        if secret.previous.is_some() {
            sleep(DELIVERY_TIMEOUT).await;
            self.store_webhook_secret(WebhookSecret { previous: None, ..secret }).await?;
            self.did("Rotated the webhook secret. The old one stops working within a minute.".into());
        }
        Ok(())
    }

    async fn store_webhook_secret(&self, secret: WebhookSecret) -> Result<WebhookSecret, Failure> {
        let previous = secret.previous.as_ref().map(ExposeSecret::expose_secret);
        let value = json!({ "current": secret.current.expose_secret(), "previous": previous });
        self.gate.put_secret(Secret::Webhook, &value).await?;
        Ok(secret)
    }
}
