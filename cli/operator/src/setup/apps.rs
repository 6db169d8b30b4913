//! Lists the gate's Apps and stores their keys. GitHub shows a key only once, so it is stored first.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use gavel_app::{AppKeys, AppSecret, Persona, Secret};
use gavel_github::PERSONAS;
use gavel_pipeline::{Failure, SystemClock};
use gavel_token::{AllowedOwners, Minter};
use secrecy::{ExposeSecret, SecretString};
use tokio::time::sleep;

use super::session::Session;
use super::summary::ListedApp;

pub(super) const BETWEEN_TRIES: Duration = Duration::from_secs(3);

impl Session<'_> {
    /// Signs in as the gatekeeper of `apps`, from this process.
    pub(super) fn sign_in(&self, apps: AppSecret) -> Minter {
        let (url, transport) = (&self.gate.api_url, self.gate.transport.clone());
        Minter::new(url, transport, Arc::new(apps), AllowedOwners::default(), Arc::new(SystemClock))
    }

    /// Lists each App once, with its install link. An App that can't sign in is listed without a link.
    pub(super) async fn list_apps(&self, apps: &AppSecret) -> Vec<ListedApp> {
        let listed = distinct_apps(apps).map(async |app| {
            let info = self.sign_in(AppSecret::new(app.clone())).gatekeeper().await;
            let info =
                info.inspect_err(|failure| (self.tell)(&format!("{} has no install link: {failure}.", app.slug)));
            ListedApp { id: app.id, slug: app.slug.clone(), install_url: info.ok().map(|info| info.install_url()) }
        });
        join_all(listed).await
    }

    /// The personas of the next App to create. A gate that has a second App is completed to four.
    pub(super) fn next_personas(&self, apps: Option<&AppSecret>) -> Option<Vec<Persona>> {
        let Some(apps) = apps else {
            return Some(if self.wanted.four_apps { vec![Persona::Gatekeeper] } else { PERSONAS.into() });
        };
        let mut lacking = PERSONAS[1..].iter().filter(|persona| apps.app(**persona).id == apps.gatekeeper.id);
        lacking.next().filter(|_| self.wanted.four_apps || apps.reviewer.is_some()).map(|persona| vec![*persona])
    }

    /// Never gives up, since the only copy of the key is in this process.
    pub(super) async fn store_until_saved(&self, apps: &AppSecret, id: u64) {
        while let Err(failure) = self.gate.put_secret(Secret::Apps, apps).await {
            (self.tell)(&format!(
                "The App's key is not stored yet: {failure}. Trying again. If you stop this, generate a key on GitHub \
                 and add `--app-id {id} --app-key FILE` to the same command."
            ));
            sleep(BETWEEN_TRIES).await;
        }
    }

    /// Asks GitHub which App the key belongs to, and stores it. The previous key is kept as a fallback.
    pub(super) async fn import_key(
        &mut self,
        apps: Option<AppSecret>,
        key: &SecretString,
    ) -> Result<AppSecret, Failure> {
        let known =
            |id| apps.iter().flat_map(|apps| PERSONAS.map(|role| (role, apps.app(role)))).find(|app| app.1.id == id);
        let ids: Vec<u64> = match self.wanted.app_id {
            Some(id) => vec![id],
            None => apps.iter().flat_map(distinct_apps).map(|app| app.id).collect(),
        };
        for id in ids {
            let alone = AppKeys { id, slug: id.to_string(), keys: vec![key.clone()] };
            let slug = match self.sign_in(AppSecret::new(alone.clone())).gatekeeper().await {
                Ok(info) => info.slug,
                Err(failure) if failure.is_permanent() => continue,
                Err(failure) => return Err(failure),
            };
            let (persona, earlier) = match (known(id), self.next_personas(apps.as_ref())) {
                (Some((persona, app)), _) => (persona, &app.keys[..]),
                (None, Some(role)) => (role[0], &[][..]),
                (None, None) => {
                    return Err(Failure::permanent(format!("Gavel has its Apps, and {slug} is not one")));
                }
            };
            let fallback = earlier.iter().find(|old| old.expose_secret() != key.expose_secret());
            let keys = [key].into_iter().chain(fallback).cloned().collect();
            let done = match earlier {
                [] => format!("Stored the key of the App {slug}."),
                _ => format!("Stored a new key for {slug}. Any older key can now be deleted on GitHub."),
            };
            let apps = with_app(apps.clone(), persona, AppKeys { id, slug, keys });
            self.gate.put_secret(Secret::Apps, &apps).await?;
            self.did(done);
            return Ok(apps);
        }
        let whose = match self.wanted.app_id {
            Some(id) => format!("the App {id}; its settings page shows its id"),
            None => "any of Gavel's Apps; for another App, give --app-id".into(),
        };
        Err(Failure::permanent(format!("GitHub does not take that as the private key of {whose}")))
    }
}

/// Each App once, the gatekeeper's first.
fn distinct_apps(apps: &AppSecret) -> impl Iterator<Item = &AppKeys> {
    [&apps.gatekeeper].into_iter().chain(&apps.reviewer).chain(&apps.secretary).chain(&apps.ci_doctor)
}

pub(super) fn with_app(apps: Option<AppSecret>, persona: Persona, app: AppKeys) -> AppSecret {
    match (apps, persona) {
        (None, _) => AppSecret::new(app),
        (Some(apps), Persona::Gatekeeper) => AppSecret { gatekeeper: app, ..apps },
        (Some(apps), Persona::Reviewer) => AppSecret { reviewer: Some(app), ..apps },
        (Some(apps), Persona::Secretary) => AppSecret { secretary: Some(app), ..apps },
        (Some(apps), Persona::CiDoctor) => AppSecret { ci_doctor: Some(app), ..apps },
    }
}
