//! What an App may ask with its JWT. It sees only its own installations and deliveries.

use serde_json::{Value, json};

use super::exchange::{Answer, Caller, Reply, Request};
use super::{invalid, number};
use crate::github::apps::{Hook, Permissions};
use crate::github::shapes::{joined, time};
use crate::github::state::State;
use crate::github::webhooks::Delivery;

fn calling_app(request: &Request) -> Result<u64, Reply> {
    match request.caller {
        Caller::App(app) => Ok(app),
        _ => Err(Reply::error(401, "A JSON web token could not be decoded")),
    }
}

impl State {
    pub(super) fn route_app(&mut self, request: &Request, path: &[&str]) -> Answer {
        let app = calling_app(request)?;
        match (request.method.as_str(), path) {
            ("GET", []) => Ok(Reply::ok(self.app_json(&self.apps[&app]))),
            ("GET", ["installations"]) => {
                let own = self.installations.iter().filter(|installation| installation.app == app);
                Ok(request.page(&self.url, own, |installation| self.installation_json(installation)))
            }
            ("POST", ["installations", id, "access_tokens"]) => self.access_token(request, app, number(id)?),
            ("GET" | "PATCH", ["hook", "config"]) => self.hook_config(request, app),
            ("GET", ["hook", "deliveries"]) => Ok(self.list_deliveries(request, app)),
            ("POST", ["hook", "deliveries", id, "attempts"]) => {
                let id = number(id)?;
                let found = self.deliveries.iter().find(|found| found.id == id && found.webhook.app_id == app);
                self.outbox.push(found.ok_or_else(Reply::not_found)?.webhook.clone());
                Ok(Reply::new(202, json!({})))
            }
            _ => Err(Reply::not_found()),
        }
    }

    pub(super) fn repository_installation(&self, request: &Request, owner: &str, name: &str) -> Answer {
        let app = calling_app(request)?;
        let found = self.find_repo(owner, name).and(self.installation(app, owner)).ok_or_else(Reply::not_found)?;
        Ok(Reply::ok(self.installation_json(found)))
    }

    pub(super) fn installation_repositories(&self, request: &Request) -> Answer {
        let Caller::Installation(scope) = &request.caller else {
            return Err(Reply::error(403, "You must authenticate with an installation access token"));
        };
        let repos = (0..self.repos.len()).filter(|repo| self.reaches(scope, &self.repos[*repo]));
        Ok(request.page(&self.url, repos, |repo| self.view(repo).repository()).counted("repositories"))
    }

    fn access_token(&mut self, request: &Request, app: u64, installation: u64) -> Answer {
        let bad = |error: serde_json::Error| invalid(error.to_string());
        let repositories = serde_json::from_value(request.body["repository_ids"].clone()).map_err(bad)?;
        let permissions: Option<Permissions> =
            serde_json::from_value(request.body["permissions"].clone()).map_err(bad)?;
        // PyGithub sends an empty set when it wants every permission.
        let permissions = permissions.filter(|named| !named.is_empty());
        let minted = self.mint(app, installation, repositories, permissions);
        let (token, scope) = minted.map_err(|(status, message)| Reply::error(status, message))?;
        let mut body = json!({ "token": token, "expires_at": time(scope.expires), "permissions": scope.permissions });
        if scope.repositories.is_some() {
            let repos = (0..self.repos.len()).filter(|repo| self.reaches(&scope, &self.repos[*repo]));
            body["repositories"] = repos.map(|repo| self.view(repo).repository()).collect();
        }
        Ok(Reply::new(201, body))
    }

    fn hook_config(&mut self, request: &Request, app: u64) -> Answer {
        let hook = self.apps.get_mut(&app).and_then(|app| app.hook.as_mut()).ok_or_else(Reply::not_found)?;
        if request.method == "PATCH" {
            let given = |name: &str, otherwise: &str| request.body[name].as_str().unwrap_or(otherwise).to_owned();
            let (url, secret) = (given("url", &hook.url), given("secret", &hook.secret));
            *hook = Hook { url, secret, content_type: given("content_type", "form") };
        }
        let Hook { url, content_type, .. } = hook;
        Ok(Reply::ok(json!({ "url": url, "content_type": content_type, "secret": "********", "insecure_ssl": "0" })))
    }

    /// Newest first. The cursor is the last id shown.
    fn list_deliveries(&self, request: &Request, app: u64) -> Reply {
        let before = request.param("cursor").and_then(|cursor| cursor.parse().ok()).unwrap_or(u64::MAX);
        let mut older = self.deliveries.iter().rev().filter(|found| found.webhook.app_id == app && found.id < before);
        let page: Vec<_> = older.by_ref().take(request.per_page()).collect();
        let reply = Reply::ok(page.iter().copied().map(delivery_json).collect());
        match older.next().and(page.last()) {
            Some(last) => reply.header("link", &request.link(&self.url, "cursor", last.id, "next")),
            None => reply,
        }
    }
}

fn delivery_json(Delivery { id, webhook, listed, at, redelivery, status, .. }: &Delivery) -> Value {
    let description = match status {
        0 => "timed out".into(),
        200..300 => "OK".into(),
        _ => format!("Invalid HTTP Response: {status}"),
    };
    let attempt = json!({
        "id": id, "guid": webhook.guid, "delivered_at": time(*at), "redelivery": redelivery, "duration": 0.1,
        "status": description, "status_code": status, "event": webhook.event,
    });
    joined(attempt, listed.clone())
}
