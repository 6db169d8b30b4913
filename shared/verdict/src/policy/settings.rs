//! The keys of a policy and their defaults. The doc comments here are the descriptions in its JSON schema.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::{BranchGlobs, PathGlobs, Severity};

pub const POLICY_PATH: &str = ".github/gavel.toml";

words!(Mode { Gate = "gate", Shadow = "shadow" });
words!(Effort { None = "none", Low = "low", Medium = "medium", High = "high", XHigh = "xhigh", Max = "max" });
words!(EmptyObjection { Abstain = "abstain", Approve = "approve" });
words!(FindingsAs { Comments = "comments", Annotations = "annotations" });
words!(Forks { Wait = "wait", Review = "review" });
words!(Drafts { Wait = "wait", Review = "review" });
words!(SelfApproval { Off = "off", Admins = "admins" });
words!(Risk { Low = "low", Medium = "medium", High = "high", Critical = "critical" });
words!(Role { Code = "code", Docs = "docs", Security = "security", Qa = "qa", SecondPass = "second-pass", Intent = "intent" });

/// The contents of `.github/gavel.toml`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// In `shadow`, reviews are comments and the check is named `gavel/shadow`.
    pub mode: Mode,
    /// The lowest severity that blocks. By default the operator's choice, or `low`.
    pub threshold: Option<Severity>,
    /// How many reviewers must pass each file. By default all that read it.
    pub quorum: Option<usize>,
    /// An answer with less confidence abstains. Its findings still count.
    pub min_confidence: f64,
    /// What a `request_changes` with no finding counts as.
    pub empty_objection: EmptyObjection,
    /// A change that is blocked for this many rounds in a row asks for a person.
    pub max_rounds: u32,
    /// Base branches that are gated besides the default branch.
    pub branches: BranchGlobs,
    /// The documents that reviewers are given and may cite, where they exist.
    pub authority: Vec<String>,
    /// Paths that need no review.
    pub exempt: PathGlobs,
    /// Whether reviewers may search and read the rest of the repository.
    pub look_ups: bool,
    /// Whether the `intent` reviewer is sent the description, to check the change against it.
    pub intent: bool,
    /// How blockers are shown on their lines.
    pub findings_as: FindingsAs,
    /// A coding agent to mention when the next step is rework, such as `@claude`.
    pub mention: Option<String>,
    /// The authors whose pull requests `mention` is for, such as `claude[bot]`. By default everyone's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mention_for: Vec<String>,
    /// Whether each out-of-scope finding becomes an issue.
    pub follow_up_issues: bool,
    /// Whether a change from an outside fork waits for a maintainer.
    pub forks: Forks,
    /// Whether a draft waits to be reviewed until it is marked ready. A draft never passes.
    pub drafts: Drafts,
    /// With `admins`, an admin may waive, approve and override their own change.
    pub self_approval: SelfApproval,
    /// Whether a pass comes with an approving review. Without one, Gavel's reviews are only comments.
    pub approving_review: bool,
    /// Whether medium and high risk need an approved plan.
    pub plan_gate: bool,
    /// Whether every change needs an approved spec.
    pub spec_gate: bool,
    /// Whether a finding can be disputed, and a model asked to judge it.
    pub appeals: bool,
    /// Whether failed Actions jobs are diagnosed.
    pub ci_doctor: bool,
    /// Whether a model drafts a summary under the headline.
    pub summary: bool,
    /// How many deciders must approve a pull request that is not on the fast track.
    #[serde(skip_serializing_if = "is_zero")]
    pub approvals: usize,
    /// The kinds of change that need no such approvals when they are clean.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fast_track: Vec<FastTrackEntry>,
    /// The panel. By default `code`, `docs` and `intent`.
    pub reviewers: Vec<Reviewer>,
    /// Settings for some paths or base branches.
    pub rules: Vec<Rule>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reviewer {
    pub name: String,
    /// A ready role. By default the one with the reviewer's name, if there is one.
    pub role: Option<Role>,
    /// One `provider/name`, or several in fallback order, from those that the operator allows.
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "OneOrMany")]
    pub model: Vec<String>,
    /// How much its model thinks, up to the operator's limit. By default the operator's choice.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effort: Option<Effort>,
    #[serde(default)]
    pub instructions: String,
    /// What it reads. By default what its role reads; with no role, everything.
    #[serde(default)]
    pub paths: PathGlobs,
    /// The base branches that it serves. By default all.
    #[serde(default)]
    pub branches: BranchGlobs,
    /// Whether it must pass what it reads, whatever the quorum.
    #[serde(default)]
    pub required: bool,
}

/// For `threshold` and `quorum` the last rule that matches wins. Risks and approvers add up, and the highest
/// `approvals` applies.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    /// By default every path.
    pub paths: PathGlobs,
    /// By default every base branch.
    pub branches: BranchGlobs,
    pub threshold: Option<Severity>,
    pub quorum: Option<usize>,
    pub risk: Option<Risk>,
    /// The only logins that may waive, approve or override here.
    pub approvers: Option<Vec<String>>,
    /// How many deciders must approve these files. It takes a change off the fast track.
    #[serde(skip_serializing_if = "is_zero")]
    pub approvals: usize,
}

/// A change fits if it meets every key that is given. An entry needs `paths` or `authors`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FastTrackEntry {
    /// Every changed file must be among these, under both of its names.
    pub paths: Option<PathGlobs>,
    /// One of these logins must have opened the pull request, and nobody else may have pushed to it.
    pub authors: Option<Vec<String>>,
    /// The most lines that it may add and remove.
    pub max_lines: Option<usize>,
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}

/// The operator's settings, which bind every repository.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Floors {
    /// For a policy that names no threshold.
    pub threshold: Option<Severity>,
    pub laxest_threshold: Option<Severity>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            mode: Mode::Gate,
            threshold: None,
            quorum: None,
            min_confidence: 0.0,
            empty_objection: EmptyObjection::Abstain,
            max_rounds: 5,
            branches: BranchGlobs::default(),
            authority: ["AGENTS.md", "CLAUDE.md", "CONTRIBUTING.md"].map(String::from).into(),
            exempt: PathGlobs::default(),
            look_ups: true,
            intent: true,
            findings_as: FindingsAs::Comments,
            mention: None,
            mention_for: Vec::new(),
            follow_up_issues: false,
            forks: Forks::Wait,
            drafts: Drafts::Wait,
            self_approval: SelfApproval::Off,
            approving_review: true,
            plan_gate: true,
            spec_gate: false,
            appeals: true,
            ci_doctor: false,
            summary: true,
            approvals: 0,
            fast_track: Vec::new(),
            reviewers: Vec::new(),
            rules: Vec::new(),
        }
    }
}

impl Policy {
    pub fn panel(&self) -> Vec<Reviewer> {
        let named = |role: Role| Reviewer { name: role.name().into(), ..Reviewer::default() };
        let mut panel = match self.reviewers.is_empty() {
            true => [Role::Code, Role::Docs, Role::Intent].map(named).into(),
            false => self.reviewers.clone(),
        };
        panel.retain(|reviewer| self.intent || !reviewer.is_intent());
        panel
    }

    pub fn intent_reviewer(&self, base_branch: &str) -> Option<Reviewer> {
        self.panel().into_iter().find(|reviewer| reviewer.is_intent() && reviewer.serves(base_branch))
    }

    /// True if the check stands in for GitHub's required reviews, on some changes at least.
    pub fn counts_approvals(&self) -> bool {
        self.approvals > 0 || self.rules.iter().any(|rule| rule.approvals > 0)
    }

    /// The agent to mention on a pull request of this author.
    pub fn agent_for(&self, author: &str) -> Option<&str> {
        let is_author = |login: &String| login.trim_start_matches('@').eq_ignore_ascii_case(author);
        self.mention.as_deref().filter(|_| self.mention_for.is_empty() || self.mention_for.iter().any(is_author))
    }

    /// True if this bot is that agent.
    pub fn calls_on(&self, bot: &str, author: &str) -> bool {
        let name = |login: &str| login.trim_start_matches('@').trim_end_matches("[bot]").to_lowercase();
        self.agent_for(author).is_some_and(|agent| name(agent) == name(bot))
    }

    #[must_use]
    pub fn within(mut self, floors: Floors) -> Self {
        let laxest = floors.laxest_threshold.unwrap_or(Severity::Critical);
        self.threshold = self.threshold.or(floors.threshold);
        let thresholds = self.rules.iter_mut().map(|rule| &mut rule.threshold).chain([&mut self.threshold]);
        for threshold in thresholds.flatten() {
            *threshold = laxest.min(*threshold);
        }
        self
    }
}

impl Reviewer {
    /// True if this reviewer reads changes to this base branch.
    pub fn serves(&self, branch: &str) -> bool {
        self.branches.is_empty() || self.branches.matches(branch)
    }

    pub fn is_intent(&self) -> bool {
        self.ready_role() == Some(Role::Intent)
    }

    pub fn ready_role(&self) -> Option<Role> {
        self.role.or_else(|| self.name.parse().ok())
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a model such as \"anthropic/NAME\", or a list of them")]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

fn one_or_many<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    Ok(match OneOrMany::deserialize(from)? {
        OneOrMany::One(list) => list.split(',').map(|model| model.trim().to_owned()).collect(),
        OneOrMany::Many(models) => models,
    })
}
