//! Webhooks wait until a test takes them. One goes to each installed App that subscribes to its event.

use std::io::Write;

use gavel_pipeline::Time;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;

use super::shapes::joined;
use super::state::{Review, State};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Webhook {
    pub event: String,
    /// A redelivery has the same one.
    pub guid: String,
    pub body: Vec<u8>,
    pub app_id: u64,
}

impl Webhook {
    /// The value of `X-Hub-Signature-256`.
    pub fn signature(&self, secret: impl AsRef<[u8]>) -> String {
        let mut mac = Hmac::<Sha256>::new_from_slice(secret.as_ref()).expect("HMAC takes a key of any length");
        mac.update(&self.body);
        format!("sha256={}", hex::encode(mac.finalize().into_bytes()))
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// Such as `pull_request.opened`.
    pub fn name(&self) -> String {
        self.json()["action"].as_str().map_or_else(|| self.event.clone(), |action| format!("{}.{action}", self.event))
    }
}

pub(super) struct Delivery {
    pub id: u64,
    pub webhook: Webhook,
    /// Such as `pull_request.opened`. Like `listed`, it saves parsing the body for every list.
    pub name: String,
    /// The payload's `action`, `installation` and `repository`, as the list of deliveries shows them.
    pub listed: Value,
    pub at: Time,
    pub redelivery: bool,
    /// Zero when there was no answer.
    pub status: u16,
}

impl State {
    pub fn emit(&mut self, repo: usize, sender: &str, event: &str, action: &str, fields: Value) {
        let owner = &self.repos[repo].owner;
        let listening = self.installations.iter().filter(|installation| {
            let app = &self.apps[&installation.app];
            installation.owner == *owner
                && installation.suspended.is_none()
                && app.hook.is_some()
                && app.events.iter().any(|subscribed| subscribed == event)
        });
        let listening: Vec<_> = listening.map(|installation| (installation.app, installation.id)).collect();
        let mut payload = if action.is_empty() { fields } else { joined(json!({ "action": action }), fields) };
        payload["repository"] = self.view(repo).repository();
        payload["sender"] = self.user(sender);
        for (app_id, installation) in listening {
            payload["installation"] = json!({ "id": installation, "node_id": format!("I_{installation}") });
            self.record(|| json!({ "webhook": event, "payload": payload }));
            // The time keeps a restarted fake from repeating a GUID that a deployed stack has seen.
            let guid = format!("{:08x}-0000-4000-8000-{:012x}", self.now.seconds(), self.next_id());
            self.outbox.push(Webhook { event: event.into(), guid, body: payload.to_string().into_bytes(), app_id });
        }
    }

    pub fn emit_push(&mut self, repo: usize, sender: &str, branch: &str, before: &str, after: &str) {
        let view = self.view(repo);
        let commit = |sha: &str| {
            joined(view.head_commit(sha), json!({ "distinct": true, "url": view.page(&format!("/commit/{sha}")) }))
        };
        let fields = json!({
            "ref": format!("refs/heads/{branch}"), "before": before, "after": after, "base_ref": null,
            "created": false, "deleted": false, "forced": !view.repo.git.history(after).contains(before),
            "commits": view.repo.git.ahead(before, after).iter().map(|new| commit(&new.sha)).collect::<Value>(),
            "head_commit": commit(after), "pusher": { "name": sender },
            "compare": view.page(&format!("/compare/{before}...{after}")),
        });
        self.emit(repo, sender, "push", "", fields);
    }

    pub fn emit_pull(&mut self, repo: usize, number: u64, sender: &str, action: &str, more: Value) {
        let mut fields = joined(json!({ "number": number }), more);
        fields["pull_request"] = self.view(repo).pull(number);
        self.emit(repo, sender, "pull_request", action, fields);
    }

    pub fn emit_review(&mut self, repo: usize, number: u64, sender: &str, action: &str, review: &Review) {
        let view = self.view(repo);
        let mut fields = json!({ "review": view.review(number, review), "pull_request": view.listed_pull(number) });
        // Webhooks spell the state in lower case.
        fields["review"]["state"] = review.state.to_lowercase().into();
        self.emit(repo, sender, "pull_request_review", action, fields);
    }

    pub fn record_delivery(&mut self, webhook: &Webhook, status: u16) {
        let redelivery = self.deliveries.iter().any(|earlier| earlier.webhook.guid == webhook.guid);
        let (id, payload) = (self.next_id(), webhook.json());
        let listed = json!({
            "action": payload["action"], "installation_id": payload["installation"]["id"],
            "repository_id": payload["repository"]["id"],
        });
        self.deliveries.push(Delivery {
            id,
            webhook: webhook.clone(),
            name: webhook.name(),
            listed,
            at: self.now,
            redelivery,
            status,
        });
    }

    /// Keeps a line for the contract test, when `GAVEL_RECORD_DIR` is set.
    pub fn record(&self, line: impl FnOnce() -> Value) {
        let Some(directory) = self.record_dir.as_ref().filter(|_| !self.settings.brief) else { return };
        let path = directory.join(format!("github-{}.jsonl", std::process::id()));
        std::fs::create_dir_all(directory)
            .and_then(|()| std::fs::File::options().create(true).append(true).open(path))
            .and_then(|mut file| file.write_all(format!("{}\n", line()).as_bytes()))
            .expect("GAVEL_RECORD_DIR can be written");
    }
}
