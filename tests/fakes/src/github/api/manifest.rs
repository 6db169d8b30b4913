//! Registering an App from a manifest. The person agrees at once, and the code works once, within an hour.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::exchange::{Answer, Reply, Request};
use super::invalid;
use crate::github::apps::Permissions;
use crate::github::shapes::joined;
use crate::github::state::State;

#[derive(Deserialize)]
struct Manifest {
    name: String,
    url: String,
    redirect_url: String,
    hook_attributes: Option<HookAttributes>,
    #[serde(default)]
    default_permissions: Permissions,
    #[serde(default)]
    default_events: Vec<String>,
}

#[derive(Deserialize)]
struct HookAttributes {
    url: String,
    active: Option<bool>,
}

impl State {
    pub(super) fn register_manifest(&mut self, request: &Request) -> Answer {
        let field = |name: &str| form_urlencoded::parse(&request.bytes).find(|(key, _)| key == name).map(|pair| pair.1);
        let manifest: Manifest = serde_json::from_str(&field("manifest").unwrap_or_default())
            .map_err(|error| invalid(format!("the manifest is not valid: {error}")))?;
        let url = |text: &str| Url::parse(text).map_err(|_| invalid(format!("{text} is not a URL")));
        url(&manifest.url)?;
        let mut back = url(&manifest.redirect_url)?;
        let slug = manifest.name.to_lowercase().replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
        if !(1..=34).contains(&slug.len()) || self.apps.values().any(|app| app.slug == slug) {
            return Err(invalid("the name is taken, empty or longer than 34 characters"));
        }
        let hook = manifest.hook_attributes.filter(|hook| hook.active != Some(false)).map(|hook| hook.url);
        let mut permissions = manifest.default_permissions;
        permissions.insert("metadata".into(), "read".into());
        let app = self.add_app(&slug, permissions, manifest.default_events, hook.as_deref());
        if let [_, organisation, _, _, _] = &request.segments()[..] {
            self.apps.entry(app).and_modify(|app| app.owner.clone_from(organisation));
        }
        let code = format!("{:040x}", self.next_id());
        back.query_pairs_mut().append_pair("code", &code);
        if let Some(state) = request.param("state").map(Into::into).or_else(|| field("state")) {
            back.query_pairs_mut().append_pair("state", &state);
        }
        self.manifest_codes.insert(code, (app, self.now));
        Ok(Reply::redirect(back.as_str()))
    }

    pub(super) fn convert_manifest(&mut self, code: &str) -> Answer {
        let fresh = self.manifest_codes.remove(code).filter(|(_, made)| self.now < *made + Duration::from_hours(1));
        let app = fresh.and_then(|(app, _)| self.apps.get_mut(&app)).ok_or_else(Reply::not_found)?;
        let (id, pem, secret) = (app.id, app.new_key(), app.hook.as_ref().map(|hook| hook.secret.clone()));
        let secrets = json!({ "pem": pem, "webhook_secret": secret, "client_secret": format!("client-secret-{id}") });
        Ok(Reply::new(201, joined(self.app_json(&self.apps[&id]), secrets)))
    }
}
