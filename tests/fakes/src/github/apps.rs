//! Apps, their keys, installations and tokens. No token holds more than its installation was granted.

use std::collections::BTreeMap;
use std::time::Duration;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::{KeyPair as _, RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use gavel_app::Persona;
use gavel_pipeline::Time;
use serde::Serialize;
use serde_json::Value;

use super::state::{Refusal, Repo, State};

/// What PKCS#8 puts before the PKCS#1 form of a 2048-bit key.
const PKCS8_HEADER: usize = 26;

/// From a permission's name to `read` or `write`.
pub(super) type Permissions = BTreeMap<String, String>;

pub(super) fn allows(held: &Permissions, name: &str, access: &str) -> bool {
    held.get(name).is_some_and(|held| held == access || held == "write" && access == "read")
}

pub(super) fn named(permissions: gavel_github::Permissions) -> Permissions {
    permissions.into_iter().map(|(name, access)| (name.into(), access.as_ref().into())).collect()
}

#[derive(Clone, Debug, Serialize)]
pub struct App {
    pub id: u64,
    pub slug: String,
    /// The organisation that it was made in, or else `operator`.
    pub owner: String,
    pub permissions: BTreeMap<String, String>,
    pub events: Vec<String>,
    pub hook: Option<Hook>,
    #[serde(skip)]
    pub(super) public_keys: Vec<Vec<u8>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Hook {
    pub url: String,
    pub secret: String,
    pub content_type: String,
}

impl App {
    pub fn login(&self) -> String {
        format!("{}[bot]", self.slug)
    }

    pub fn client_id(&self) -> String {
        format!("Iv23.{}", self.id)
    }

    /// Only the public half is kept.
    pub(super) fn new_key(&mut self) -> String {
        let key = KeyPair::generate(KeySize::Rsa2048).expect("an RSA key can be generated");
        self.public_keys.push(key.public_key().as_ref().to_vec());
        let pkcs8 = key.as_der().expect("a key has a PKCS#8 form");
        let lines = pkcs8.as_ref()[PKCS8_HEADER..].chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n");
        let label = "RSA PRIVATE KEY";
        format!("-----BEGIN {label}-----\n{}-----END {label}-----\n", lines.collect::<String>())
    }
}

/// An App on all of one owner's repositories.
pub(super) struct Installation {
    pub id: u64,
    pub app: u64,
    pub owner: String,
    pub suspended: Option<Time>,
}

#[derive(Clone)]
pub(super) enum Bearer {
    Person(String),
    Installation(Scope),
}

#[derive(Clone)]
pub(super) struct Scope {
    pub installation: u64,
    pub app: u64,
    /// `None` is all of the installation's.
    pub repositories: Option<Vec<u64>>,
    pub permissions: Permissions,
    pub expires: Time,
    /// Until then, by the clock plus all pauses, it is refused.
    pub replicated: Time,
}

impl State {
    pub fn add_app(&mut self, slug: &str, permissions: Permissions, events: Vec<String>, url: Option<&str>) -> u64 {
        let id = 101 + self.apps.len() as u64;
        let hook =
            url.map(|url| Hook { url: url.into(), secret: format!("hook-secret-{id}"), content_type: "json".into() });
        let owner = "operator".into();
        self.apps.insert(id, App { id, slug: slug.into(), owner, permissions, events, hook, public_keys: Vec::new() });
        id
    }

    /// An App with what Gavel asks for those personas, which every later repository has installed.
    pub fn add_gavel_app(&mut self, slug: &str, personas: &[Persona]) -> u64 {
        let listens = personas.contains(&Persona::Gatekeeper);
        let events = gavel_github::WEBHOOK_EVENTS.into_iter().filter(|_| listens).map(String::from).collect();
        let url = listens.then_some("http://gavel.invalid/webhook");
        let id = self.add_app(slug, named(gavel_github::app_permissions(personas)), events, url);
        self.personas.extend(personas.iter().map(|persona| (*persona, id)));
        id
    }

    pub fn app_mut(&mut self, id: u64) -> Result<&mut App, Refusal> {
        self.apps.get_mut(&id).ok_or_else(|| format!("there is no App {id}"))
    }

    pub fn install(&mut self, app: u64, owner: &str) -> u64 {
        self.installation(app, owner).map(|installation| installation.id).unwrap_or_else(|| {
            let id = self.next_id();
            self.installations.push(Installation { id, app, owner: owner.into(), suspended: None });
            id
        })
    }

    pub fn installation(&self, app: u64, owner: &str) -> Option<&Installation> {
        self.installations.iter().find(|found| found.app == app && found.owner.eq_ignore_ascii_case(owner))
    }

    pub fn reaches(&self, scope: &Scope, repo: &Repo) -> bool {
        self.installation(scope.app, &repo.owner).is_some_and(|found| found.id == scope.installation)
            && scope.repositories.as_ref().is_none_or(|ids| ids.contains(&repo.id))
    }

    /// The token, or GitHub's status and message.
    pub fn mint(
        &mut self,
        app: u64,
        installation: u64,
        repositories: Option<Vec<u64>>,
        permissions: Option<Permissions>,
    ) -> Result<(String, Scope), (u16, &'static str)> {
        let found = self.installations.iter().find(|found| found.id == installation && found.app == app);
        let found = found.ok_or((404, "Not Found"))?;
        if found.suspended.is_some() {
            return Err((403, "This installation has been suspended"));
        }
        let owned = |id: &u64| self.repos.iter().any(|repo| repo.id == *id && repo.owner == found.owner);
        if !repositories.iter().flatten().all(owned) {
            return Err((422, "There is at least one repository that is not accessible to the parent installation."));
        }
        let granted = &self.apps[&app].permissions;
        let mut permissions = permissions.unwrap_or_else(|| granted.clone());
        if !permissions.iter().all(|(name, access)| allows(granted, name, access)) {
            return Err((422, "The permissions requested are not granted to this installation."));
        }
        permissions.insert("metadata".into(), "read".into());
        let expires = self.now + Duration::from_hours(1);
        let replicated = self.now + self.paused + Duration::from_secs(self.settings.new_token_seconds);
        let scope = Scope { installation, app, repositories, permissions, expires, replicated };
        let token = format!("ghs_{:036}", self.next_id());
        self.bearers.insert(token.clone(), Bearer::Installation(scope.clone()));
        Ok((token, scope))
    }

    /// The App that signed a JWT, or why it is refused.
    pub fn verify_jwt(&self, jwt: &str) -> Result<u64, &'static str> {
        let read = || {
            let (signed, signature) = jwt.rsplit_once('.')?;
            let (header, claims) = signed.split_once('.')?;
            let json = |part| serde_json::from_slice::<Value>(&BASE64_URL_SAFE_NO_PAD.decode(part).ok()?).ok();
            let (header, claims) = (json(header)?, json(claims)?);
            let signature = BASE64_URL_SAFE_NO_PAD.decode(signature).ok()?;
            let issuer = claims["iss"].as_str().map_or_else(|| claims["iss"].to_string(), str::to_owned);
            let app = self.apps.values().find(|app| issuer == app.id.to_string() || issuer == app.client_id())?;
            let signed_by = |key: &Vec<u8>| {
                UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, key).verify(signed.as_bytes(), &signature).is_ok()
            };
            let genuine = header["alg"] == "RS256" && app.public_keys.iter().any(signed_by);
            genuine.then_some((app.id, claims["iat"].as_u64()?, claims["exp"].as_u64()?))
        };
        let (app, issued, expires) = read().ok_or("A JSON web token could not be decoded")?;
        match self.now.seconds() {
            now if issued > now => Err("'Issued at' claim ('iat') must be in the past"),
            now if expires <= now => Err("'Expiration time' claim ('exp') must be in the future"),
            now if expires > now + 600 => Err("'Expiration time' claim ('exp') is too far in the future"),
            _ => Ok(app),
        }
    }
}
