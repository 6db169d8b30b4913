//! Everything that the fake remembers. The public records are what a test inspects.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use gavel_app::Persona;
use gavel_pipeline::Time;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::apps::{App, Bearer, Installation};
use super::faults::Planned;
use super::git::Git;
use super::webhooks::{Delivery, Webhook};

/// Why something that a person tried can't be done.
pub(super) type Refusal = String;

/// GitHub's limits and moods, where a test may want others.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// A recursive tree is truncated past this.
    pub tree_entries: usize,
    /// A longer patch is left out.
    pub patch_bytes: usize,
    /// A review with a bad anchor gets its 422, but its body is saved.
    pub save_refused_review: bool,
    /// For this many seconds after it is minted, a token gets `new_token_status`.
    pub new_token_seconds: u64,
    pub new_token_status: u16,
    /// Leaves out the dozens of `*_url` fields, for speed. Nothing is then recorded.
    pub brief: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            tree_entries: 100_000,
            patch_bytes: 100_000,
            save_refused_review: false,
            new_token_seconds: 0,
            new_token_status: 401,
            brief: false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Call {
    pub method: String,
    /// With its query.
    pub path: String,
    pub status: u16,
    /// Whether it asked to change something. Minting a token and querying GraphQL do not.
    pub write: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct CheckRun {
    pub id: u64,
    pub app_id: u64,
    pub name: String,
    pub head_sha: String,
    pub external_id: String,
    pub details_url: String,
    pub status: String,
    pub conclusion: Option<String>,
    pub title: String,
    pub summary: String,
    pub text: String,
    pub annotations: Vec<Value>,
    pub actions: Vec<Value>,
    pub started: Time,
    pub completed: Option<Time>,
}

#[derive(Clone, Debug)]
pub struct CommitStatus {
    pub id: u64,
    pub sha: String,
    pub context: String,
    pub state: String,
    pub creator: String,
    pub created: Time,
}

impl CheckRun {
    /// Whether it satisfies a rule that requires it.
    pub fn passes(&self) -> bool {
        matches!(self.conclusion.as_deref(), Some("success" | "neutral" | "skipped"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Review {
    pub id: u64,
    pub author: String,
    /// `APPROVED`, `CHANGES_REQUESTED`, `COMMENTED`, `DISMISSED` or `PENDING`.
    pub state: &'static str,
    pub body: String,
    pub commit_id: String,
    pub comments: Vec<InlineComment>,
    pub submitted: Time,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InlineComment {
    pub path: String,
    pub start_line: Option<usize>,
    pub line: usize,
    #[serde(default = "right")]
    pub side: String,
    pub body: String,
}

fn right() -> String {
    "RIGHT".into()
}

/// A comment on a line. The replies in a thread have the place of its first comment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ThreadComment {
    pub id: u64,
    pub number: u64,
    pub review: u64,
    pub in_reply_to: Option<u64>,
    pub author: String,
    pub commit_id: String,
    #[serde(flatten)]
    pub inline: InlineComment,
    pub created: Time,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Comment {
    pub id: u64,
    /// The issue or pull request that it is on.
    pub number: u64,
    pub author: String,
    pub body: String,
    pub created: Time,
    pub updated: Time,
}

/// An issue, or the part of a pull request that is one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Issue {
    pub id: u64,
    pub number: u64,
    pub author: String,
    pub title: String,
    pub body: String,
    pub created: Time,
    pub updated: Time,
    pub closed: Option<Time>,
    pub locked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    None,
    Read,
    Triage,
    Write,
    Maintain,
    Admin,
}

pub(super) struct Pull {
    /// A fork's branch is `owner:name`.
    pub branch: String,
    pub head: String,
    pub previous_head: String,
    pub base: String,
    /// As on GitHub, this moves when the pull request does, not when its base does.
    pub base_sha: String,
    pub draft: bool,
    pub stack_base: Option<String>,
    pub merge_commit: Option<String>,
    pub reviews: Vec<Review>,
}

pub(super) struct Queued {
    pub number: u64,
    pub base_commit: String,
    pub head_commit: String,
}

pub(super) struct RequiredCheck {
    pub branch: String,
    pub name: String,
    pub app_id: Option<u64>,
    /// By branch protection, not by a ruleset.
    pub classic: bool,
}

/// A repository. Its forks share its objects.
#[derive(Default)]
pub(super) struct Repo {
    pub id: u64,
    pub owner: String,
    pub name: String,
    /// These redirect here, until another repository takes them.
    pub old_names: Vec<String>,
    /// The repository and number that each transferred issue went to.
    pub transferred: BTreeMap<u64, (usize, u64)>,
    pub private: bool,
    pub issues_off: bool,
    pub created: Time,
    pub git: Git,
    pub branches: BTreeMap<String, String>,
    pub roles: BTreeMap<String, Role>,
    pub required: Vec<RequiredCheck>,
    /// By branch.
    pub required_reviews: BTreeMap<String, usize>,
    pub issues: BTreeMap<u64, Issue>,
    pub pulls: BTreeMap<u64, Pull>,
    pub comments: Vec<Comment>,
    pub thread_comments: Vec<ThreadComment>,
    pub check_runs: Vec<CheckRun>,
    pub statuses: Vec<CommitStatus>,
    pub queues: BTreeMap<String, Vec<Queued>>,
    pub job_logs: BTreeMap<u64, String>,
}

pub(super) const DEFAULT_BRANCH: &str = "main";

impl Repo {
    pub fn full_name(&self) -> String {
        format!("{}/{}", self.owner, self.name)
    }

    /// The commit that a branch or id names.
    pub fn resolve(&self, name: &str) -> Option<&str> {
        let branch = name.strip_prefix("refs/heads/").or(name.strip_prefix("heads/"));
        let name = if name == "HEAD" { DEFAULT_BRANCH } else { branch.unwrap_or(name) };
        self.branches.get(name).or_else(|| self.git.commits.get(name).map(|commit| &commit.sha)).map(String::as_str)
    }

    pub fn tip(&self, name: &str) -> Result<String, Refusal> {
        self.resolve(name).map(str::to_owned).ok_or_else(|| format!("there is no branch or commit {name}"))
    }

    pub fn role(&self, login: &str) -> Role {
        let public = if self.private || login.ends_with("[bot]") { Role::None } else { Role::Read };
        self.roles.get(login).copied().unwrap_or(public)
    }

    pub fn is_open(&self, number: u64) -> bool {
        self.issues[&number].closed.is_none()
    }
}

#[derive(Default)]
pub(super) struct State {
    /// The clock, read as the state is locked.
    pub now: Time,
    /// How long clients in this process have paused, which takes no time on the clock.
    pub paused: Duration,
    pub url: String,
    /// Another origin, as codeload.github.com is.
    pub archive_url: String,
    pub settings: Settings,
    pub record_dir: Option<PathBuf>,
    pub last_id: u64,
    pub apps: BTreeMap<u64, App>,
    pub personas: BTreeMap<Persona, u64>,
    pub installations: Vec<Installation>,
    pub bearers: BTreeMap<String, Bearer>,
    /// The App that a code from the manifest flow stands for, and when it was made.
    pub manifest_codes: BTreeMap<String, (u64, Time)>,
    pub repos: Vec<Repo>,
    pub outbox: Vec<Webhook>,
    pub deliveries: Vec<Delivery>,
    /// Names the one task that may go on delivering in the background.
    pub pump: u64,
    pub faults: Vec<Planned>,
    pub calls: Vec<Call>,
}

impl State {
    /// Past 32 bits, as GitHub's are.
    pub fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        5_000_000_000 + self.last_id
    }

    pub fn find_renamed_repo(&self, owner: &str, name: &str) -> Option<usize> {
        let was_it = |repo: &Repo| repo.owner == owner && repo.old_names.iter().any(|old| old == name);
        self.repos.iter().rposition(was_it).filter(|_| self.find_repo(owner, name).is_none())
    }

    pub fn find_repo(&self, owner: &str, name: &str) -> Option<usize> {
        self.repos
            .iter()
            .position(|repo| repo.owner.eq_ignore_ascii_case(owner) && repo.name.eq_ignore_ascii_case(name))
    }
}
