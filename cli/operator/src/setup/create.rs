//! Finds which Apps are missing and creates them from manifests, with one visit of the browser for each.

use std::sync::Arc;

use gavel_app::{AppKeys, AppSecret, Persona, Secret};
use gavel_github::{NewApp, PERSONAS, WEBHOOK_EVENTS, app_permissions, convert_manifest};
use gavel_pipeline::{Failure, SystemClock};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::apps::{BETWEEN_TRIES, with_app};
use super::page::Page;
use super::session::{MAX_APP_NAME, Session};
use crate::gate::random;

impl Session<'_> {
    pub(super) async fn complete_apps(&mut self) -> Result<AppSecret, Failure> {
        let mut apps: Option<AppSecret> = self.gate.secret(Secret::Apps).await?;
        if let Some(key) = self.app_key {
            apps = Some(self.import_key(apps, key).await?);
        }
        match apps {
            Some(apps) if self.next_personas(Some(&apps)).is_none() => Ok(apps),
            None if self.wanted.rotate.is_some() => Err(Failure::permanent("there is no App yet: run `gavel setup`")),
            apps => self.create(apps).await,
        }
    }

    async fn create(&mut self, apps: Option<AppSecret>) -> Result<AppSecret, Failure> {
        // A private App can be installed only on its owner, so further Apps belong with the first.
        let first_owner = match (&self.wanted.org, &apps) {
            (None, Some(apps)) => self.sign_in(apps.clone()).gatekeeper().await?.owner,
            _ => None,
        };
        if self.wanted.app_id.is_some() {
            (self.tell)("More Apps are needed. If the next one exists too, stop this and give its --app-id and key.");
        }
        let mut page = Page::open(self.wanted.port.unwrap_or(0)).await?;
        (self.tell)(&format!("Open this in a browser that is signed in to GitHub: {}?state={}", page.url, page.state));
        let created = self.serve(&mut page, apps, first_owner.as_deref()).await;
        page.close().await;
        created
    }

    async fn serve(
        &mut self,
        page: &mut Page,
        mut apps: Option<AppSecret>,
        first_owner: Option<&str>,
    ) -> Result<AppSecret, Failure> {
        // An App's name is unique across GitHub, and an App of an earlier attempt may still have its own.
        let fresh_name = format!("gavel-{}", &random()?[..6]);
        loop {
            let visit = page.visit().await?;
            if let (Some(code), Some(role)) = (&visit.code, self.next_personas(apps.as_ref()))
                && let Some(NewApp { id, slug, pem, .. }) = self.convert(code).await?
            {
                let app = AppKeys { id, slug: slug.clone(), keys: vec![pem] };
                let grown = with_app(apps.take(), role[0], app);
                self.store_until_saved(apps.insert(grown), id).await;
                self.did(format!("Created the App {slug} and stored its key."));
            }
            let role = self.next_personas(apps.as_ref());
            if let (None, Some(apps)) = (&role, &apps) {
                let listed = self.list_apps(apps).await.into_iter();
                visit.show_links(listed.filter_map(|app| Some((app.slug, app.install_url?))));
                return Ok(apps.clone());
            }
            let first_name = apps.as_ref().map(|apps| &apps.gatekeeper.slug).filter(|slug| slug.len() <= MAX_APP_NAME);
            let name = self.wanted.name.as_ref().or(first_name).unwrap_or(&fresh_name);
            let action = self.site.new_app(self.wanted.org.as_deref().or(first_owner), &page.state);
            // The owner is known by name alone, and a person's Apps are made at another address than an organisation's.
            let personal = first_owner.map(|owner| (owner, self.site.new_app(None, &page.state)));
            visit.show_form(&action, personal, &self.manifest(name, &role.unwrap_or(PERSONAS.into()), &page.url));
        }
    }

    /// An App for `personas`, named after the first. Only the gatekeeper's takes webhooks.
    fn manifest(&self, name: &str, personas: &[Persona], redirect_url: &str) -> Value {
        let (suffix, description) = match personas[0] {
            Persona::Gatekeeper => ("", "Gates pull requests: models report findings, code computes the verdict."),
            Persona::Reviewer => ("-reviewer", "Posts Gavel's reviews."),
            Persona::Secretary => ("-secretary", "Answers Gavel's commands and files follow-up issues."),
            Persona::CiDoctor => ("-ci-doctor", "Explains failed CI jobs."),
        };
        let listens = personas.contains(&Persona::Gatekeeper);
        json!({
            "name": format!("{name}{suffix}"),
            "description": description,
            "url": self.site.page([]).as_str(),
            "public": self.wanted.public,
            "redirect_url": redirect_url,
            "hook_attributes": { "url": self.gate.host.webhook_url(), "active": listens },
            "default_permissions": app_permissions(personas),
            "default_events": if listens { &WEBHOOK_EVENTS[..] } else { &[] },
        })
    }

    /// `None` for a code that was used before, as when the page is reloaded.
    async fn convert(&self, code: &str) -> Result<Option<NewApp>, Failure> {
        let mut repeated = false;
        loop {
            let transport = self.gate.transport.clone();
            match convert_manifest(&self.gate.api_url, transport, Arc::new(SystemClock), code).await {
                Ok(None) if repeated => {
                    return Err(Failure::permanent(
                        "GitHub made the App, but the reply with its key was lost; generate a key in the App's \
                         settings and add `--app-id ID --app-key FILE` to the same command",
                    ));
                }
                Err(failure) if !failure.is_permanent() => (self.tell)(&format!("{failure}. Trying again.")),
                converted => return converted,
            }
            repeated = true;
            sleep(BETWEEN_TRIES).await;
        }
    }
}
