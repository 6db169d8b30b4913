//! What `gavel setup` leaves for a person to do. It holds no secret.

use std::fmt;

use gavel_app::AppSecret;
use gavel_records::GATE_CHECK;
use serde::Serialize;
use serde_json::{Value, json};

use super::session::Session;

#[derive(Debug, Serialize)]
pub struct SetUp {
    /// Empty when nothing was missing.
    changed: Vec<String>,
    /// The gatekeeper's is first.
    apps: Vec<ListedApp>,
    missing_model_keys: Vec<String>,
    /// The body of `POST /repos/OWNER/NAME/rulesets`.
    ruleset: Value,
    /// The installation steps are not shown after a key is replaced.
    #[serde(skip)]
    is_rotation: bool,
}

#[derive(Debug, Serialize)]
pub(super) struct ListedApp {
    pub id: u64,
    pub slug: String,
    pub install_url: Option<String>,
}

impl SetUp {
    pub(super) async fn new(session: Session<'_>, apps: &AppSecret, missing_model_keys: Vec<String>) -> Self {
        let listed = session.list_apps(apps).await;
        let Session { wanted, changed, .. } = session;
        let is_rotation = wanted.rotate.is_some() || (wanted.app_key.is_some() && wanted.app_id.is_none());
        let ruleset = json!({
            "name": "Gavel",
            "target": "branch",
            "enforcement": "active",
            "conditions": { "ref_name": { "include": ["~DEFAULT_BRANCH"], "exclude": [] } },
            "bypass_actors": [{
                "actor_type": "Team",
                "actor_id": wanted.bypass_team.map_or(json!("TEAM_ID"), Value::from),
                "bypass_mode": "pull_request",
            }],
            "rules": [{
                "type": "required_status_checks",
                "parameters": {
                    "strict_required_status_checks_policy": false,
                    "required_status_checks": [{ "context": GATE_CHECK, "integration_id": apps.gatekeeper.id }],
                },
            }],
        });
        Self { changed, apps: listed, missing_model_keys, ruleset, is_rotation }
    }
}

impl fmt::Display for SetUp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.changed.is_empty() {
            writeln!(f, "Nothing needed storing.")?;
        }
        for variable in &self.missing_model_keys {
            writeln!(f, "A model key is missing: set {variable} and run `gavel setup` again.")?;
        }
        if self.is_rotation {
            return write!(f, "`gavel doctor` checks the result.");
        }
        writeln!(f, "\n1. Install on the repositories to review:")?;
        for app in &self.apps {
            match &app.install_url {
                Some(url) => writeln!(f, "   {url}")?,
                None => writeln!(f, "   {}, under Install App in its settings on GitHub", app.slug)?,
            }
        }
        writeln!(f, "\n2. Require the check. Save this as ruleset.json, and for each repository run")?;
        writeln!(f, "   gh api repos/OWNER/NAME/rulesets --input ruleset.json\n\n{:#}\n", self.ruleset)?;
        writeln!(f, "   The team may merge past the check, for when Gavel itself is down.")?;
        if self.ruleset["bypass_actors"][0]["actor_id"].is_string() {
            writeln!(f, "   Put its number for \"TEAM_ID\": gh api orgs/ORG/teams/TEAM --jq .id")?;
        }
        write!(f, "\n3. Run `gavel doctor`, and `gavel backfill` for the pull requests that are already open.")
    }
}
