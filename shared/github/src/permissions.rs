//! What each persona's App must be granted, and the narrower set that each token gets. Nothing writes contents.

use std::collections::BTreeMap;

use gavel_app::{Grant, Persona};
use serde::{Deserialize, Serialize};

pub const PERSONAS: [Persona; 4] = [Persona::Gatekeeper, Persona::Reviewer, Persona::Secretary, Persona::CiDoctor];

/// What the gatekeeper's App subscribes to. The others take no webhooks.
pub const WEBHOOK_EVENTS: [&str; 10] = [
    "push",
    "pull_request",
    "pull_request_review",
    "pull_request_review_comment",
    "check_run",
    "check_suite",
    "issue_comment",
    "issues",
    "merge_group",
    "workflow_job",
];

const READS: [&str; 7] = ["contents", "pull_requests", "checks", "issues", "actions", "merge_queues", "metadata"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Access {
    Read,
    Write,
}

pub type Permissions = BTreeMap<&'static str, Access>;

/// What one token may do. Reading the repository is the gatekeeper's job, so every read token is from its App.
pub fn token_permissions(persona: Persona, grant: Grant) -> Permissions {
    use Access::{Read, Write};
    match (grant, persona) {
        (Grant::Read, _) => READS.map(|name| (name, Read)).into(),
        // Before it writes a pass, `post` reads the pull request and its merge base again.
        (Grant::Write, Persona::Gatekeeper) => [("checks", Write), ("pull_requests", Read), ("contents", Read)].into(),
        (Grant::Write, Persona::Reviewer | Persona::CiDoctor) => [("pull_requests", Write)].into(),
        (Grant::Write, Persona::Secretary) => [("pull_requests", Write), ("issues", Write)].into(),
    }
}

/// What an App needs in order to play all of `personas`.
pub fn app_permissions(personas: &[Persona]) -> Permissions {
    let mut needs = vec![("metadata", Access::Read)];
    for &persona in personas {
        needs.extend(token_permissions(persona, Grant::Write));
        if persona == Persona::Gatekeeper {
            needs.extend(token_permissions(persona, Grant::Read));
            // A ruleset can pin a required check only to an App that has this. No token carries it.
            needs.push(("statuses", Access::Write));
        }
    }
    let mut permissions = Permissions::new();
    for (name, access) in needs {
        permissions.entry(name).and_modify(|held| *held = access.max(*held)).or_insert(access);
    }
    permissions
}

/// The part of `needed` that `granted`, as GitHub reports it, does not cover.
pub fn missing_permissions(needed: &Permissions, granted: &BTreeMap<String, String>) -> Permissions {
    let covered = |name: &str, access: Access| match granted.get(name).map(String::as_str) {
        Some("write" | "admin") => true,
        Some("read") => access == Access::Read,
        _ => false,
    };
    needed.iter().map(|(name, access)| (*name, *access)).filter(|(name, access)| !covered(name, *access)).collect()
}
