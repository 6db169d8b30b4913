//! What a server tells the operator's commands about itself, as a stack does in its description. It holds no key.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use gavel_github::DEFAULT_API_URL;
use gavel_model::{ModelId, Roster};
use gavel_pipeline::Failure;
use serde::{Deserialize, Serialize};
use url::{Host, Url};

pub(crate) const WEBHOOK_PATH: &str = "/webhook";
const OTHER_SETTINGS: [&str; 5] = [
    "BLOCKING_SEVERITY_THRESHOLD",
    "ANTHROPIC_WORKSPACE_ID",
    "GITHUB_API_URL",
    "ANTHROPIC_BASE_URL",
    "OPENAI_BASE_URL",
];
/// These tell the command where to work and how hard. They are no settings of the gate.
const NOT_SETTINGS: [&str; 3] = ["GAVEL_JOBS", "GAVEL_STACK", "GAVEL_STATE_DIR"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    pub webhook_url: String,
    /// The address that GitHub was last given. `None` until the first start has set the server up.
    pub connected_url: Option<String>,
    /// By variable, such as `GAVEL_MODEL`.
    pub settings: BTreeMap<String, String>,
    /// The settings that were given. The others are defaults.
    pub given: BTreeSet<String>,
}

impl Description {
    /// Describes a server that is starting with these variables, where `earlier` ran before.
    pub fn new(
        url: &PublicUrl,
        roster: &Roster,
        variables: &BTreeMap<String, String>,
        earlier: Option<Self>,
    ) -> Result<Self, Failure> {
        let given = variables.iter().filter(|(name, value)| is_setting(name) && !value.trim().is_empty());
        let mut settings: BTreeMap<_, _> = given.map(|(name, value)| (name.clone(), value.trim().to_owned())).collect();
        let given = settings.keys().cloned().collect();
        for (name, models) in [("GAVEL_MODEL", &roster.strong), ("GAVEL_FAST_MODEL", &roster.fast)] {
            settings.insert(name.into(), models.iter().map(ModelId::to_string).collect::<Vec<_>>().join(","));
        }
        // A forgotten floor would let lax policies pass, and a forgotten address would send a stored key to the default.
        let mut earlier_names = earlier.iter().flat_map(|earlier| &earlier.given);
        if let Some(name) = earlier_names.find(|name| !variables.contains_key(*name)) {
            return Err(Failure::permanent(format!(
                "{name} was set when this server last started, and now is not. Set it again, or set it empty to go \
                 back to its default"
            )));
        }
        let connected_url = earlier.and_then(|earlier| earlier.connected_url);
        Ok(Self { webhook_url: format!("{url}{WEBHOOK_PATH}"), connected_url, settings, given })
    }

    pub fn api_url(&self) -> &str {
        self.settings.get("GITHUB_API_URL").map_or(DEFAULT_API_URL, String::as_str)
    }
}

fn is_setting(name: &str) -> bool {
    (name.starts_with("GAVEL_") && !NOT_SETTINGS.contains(&name)) || OTHER_SETTINGS.contains(&name)
}

/// Where GitHub reaches the server. It may have a path, for a proxy that serves other things too.
#[derive(Clone, Debug)]
pub struct PublicUrl(Url);

impl PublicUrl {
    /// Empty, or such as `/gavel`.
    pub(crate) fn path(&self) -> &str {
        self.0.path().trim_end_matches('/')
    }
}

impl FromStr for PublicUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim_end_matches('/');
        let url = Url::parse(text).map_err(|_| "write a whole address, such as https://gavel.example.com")?;
        let is_loopback = match url.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        };
        if !(url.scheme() == "https" || (url.scheme() == "http" && is_loopback)) {
            return Err("webhooks hold private text, so the address must be https");
        }
        if !url.username().is_empty() || url.password().is_some() || url.query().is_some() || url.fragment().is_some() {
            return Err("the address can have no user name, query or fragment");
        }
        let mut base = url.clone();
        base.set_path(url.path().strip_suffix(WEBHOOK_PATH).unwrap_or(url.path()));
        Ok(Self(base))
    }
}

impl std::fmt::Display for PublicUrl {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe(url: &str, variables: &[(&str, &str)], earlier: Option<Description>) -> Result<Description, Failure> {
        let variables = variables.iter().map(|(name, value)| ((*name).into(), (*value).into())).collect();
        Description::new(&url.parse().unwrap(), &Roster::anthropic(), &variables, earlier)
    }

    #[test]
    fn the_webhooks_address_follows_from_the_public_one() {
        for (given, webhook) in [
            ("https://gavel.example.com", "https://gavel.example.com/webhook"),
            ("https://example.com/gavel/", "https://example.com/gavel/webhook"),
            ("https://example.com/webhook", "https://example.com/webhook"),
            ("https://webhook", "https://webhook/webhook"),
            ("http://127.0.0.1:7", "http://127.0.0.1:7/webhook"),
        ] {
            assert_eq!(describe(given, &[], None).unwrap().webhook_url, webhook);
        }
        for wrong in ["", "example.com", "http://example.com", "https://me:pw@example.com", "https://example.com?a"] {
            assert!(wrong.parse::<PublicUrl>().is_err(), "{wrong}");
        }
    }

    #[test]
    fn a_forgotten_address_does_not_send_the_stored_key_to_the_default_one() {
        let (url, gateway) = ("https://example.com", ("ANTHROPIC_BASE_URL", "https://gateway.example.com"));
        let first = describe(url, &[gateway, ("ANTHROPIC_API_KEY", "key"), ("HOME", "/")], None).unwrap();
        assert!(first.settings.keys().eq(["ANTHROPIC_BASE_URL", "GAVEL_FAST_MODEL", "GAVEL_MODEL"]));
        assert!(describe(url, &[], Some(first.clone())).unwrap_err().message.starts_with("ANTHROPIC_BASE_URL was set"));

        let cleared = describe(url, &[("ANTHROPIC_BASE_URL", "")], Some(first)).unwrap();
        assert!(describe(url, &[], Some(cleared)).is_ok());
    }

    #[test]
    fn a_restart_drops_no_floor_or_model_unnoticed() {
        for setting in [("GAVEL_LAXEST_THRESHOLD", "low"), ("GAVEL_MODEL", "agent/claude")] {
            let first = describe("https://example.com", &[setting], None).unwrap();
            let refusal = describe("https://example.com", &[], Some(first)).unwrap_err();
            assert!(refusal.message.starts_with(setting.0), "{refusal}");
        }
    }
}
