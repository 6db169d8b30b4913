//! The verdict and its tree of reasons, from which the terminal, the review and the web page are all drawn.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

words!(
    /// Laxest first, so the stricter of two is their maximum.
    Verdict { Approve = "approve", Hold = "hold", RequestChanges = "request_changes" }
);

impl Verdict {
    pub fn exit_code(self) -> u8 {
        match self {
            Verdict::Approve => 0,
            Verdict::RequestChanges => 1,
            Verdict::Hold => 3,
        }
    }
}

words!(Next { Merge = "merge", Rework = "rework", Human = "human", Retry = "retry" });

words!(
    /// What a finding counts as, most pressing first.
    Status {
        Blocking = "blocking",
        Unverified = "unverified",
        Disputed = "disputed",
        Waived = "waived",
        Withdrawn = "withdrawn",
        Suggestion = "suggestion",
        OutOfScope = "out_of_scope",
        Fixed = "fixed",
    }
);

impl Status {
    /// True if a finding with this status keeps the change from passing.
    pub fn stands(self) -> bool {
        matches!(self, Status::Blocking | Status::Unverified | Status::Disputed)
    }
}

words!(
    /// Worst first, so a reviewer's vote over several shards is their minimum.
    Vote { NoGo = "no_go", Discarded = "discarded", Abstain = "abstain", Go = "go" }
);

words!(FileStatus { Reviewed = "reviewed", Exempt = "exempt", Vouched = "vouched", Unread = "unread" });

words!(Code {
    BlockingFinding = "blocking_finding",
    UnknownCause = "unknown_cause",
    RoundCap = "round_cap",
    UnverifiedFinding = "unverified_finding",
    DisputedFinding = "disputed_finding",
    NoVerdict = "no_verdict",
    QuorumNotMet = "quorum_not_met",
    RequiredReviewer = "required_reviewer",
    UnreadFile = "unread_file",
    Failure = "failure",
    PolicyUnreadable = "policy_unreadable",
    BudgetSpent = "budget_spent",
    OverLimit = "over_limit",
    Draft = "draft",
    StrangersFork = "strangers_fork",
    SpecApproval = "spec_approval",
    PlanApproval = "plan_approval",
    PullApproval = "pull_approval",
    TooFewApprovals = "too_few_approvals",
    ChangesRequested = "changes_requested",
    ApprovalAhead = "approval_ahead",
    SelfApproved = "self_approved",
    Overridden = "overridden",
    NothingBlocking = "nothing_blocking",
    NothingRead = "nothing_read",
    MergeQueue = "merge_queue",
    Disagreement = "disagreement",
    FailedCheck = "failed_check",
});

/// Whether a change goes without the policy's `approvals`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FastTrack {
    pub eligible: bool,
    /// Everything that keeps it off or, if it is eligible, the entry that it fits.
    pub reasons: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Reason {
    pub code: Code,
    pub message: String,
    /// The reasons beneath this one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub because: Vec<Reason>,
    /// It only follows from a finding that is listed already, so a short account can leave it out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub implied: bool,
}

impl Reason {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), because: Vec::new(), implied: false }
    }

    /// True for a hold that an admin's override lifts. The others stand in for GitHub's required reviews.
    pub fn yields_to_override(&self) -> bool {
        !matches!(self.code, Code::TooFewApprovals | Code::ChangesRequested | Code::Overridden | Code::SelfApproved)
    }

    /// Adds details in sorted order, so that the result doesn't depend on the order of the facts.
    #[must_use]
    pub fn because(self, details: impl IntoIterator<Item = String>) -> Self {
        let details: std::collections::BTreeSet<String> = details.into_iter().collect();
        Self { because: details.into_iter().map(|detail| Reason::new(self.code, detail)).collect(), ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    pub verdict: Verdict,
    pub next: Next,
    /// Every row of the verdict table that fits, the deciding one first.
    pub reasons: Vec<Reason>,
    /// One for each of the facts' findings, in their order.
    pub statuses: Vec<Status>,
    /// One for each ballot.
    pub votes: Vec<Vote>,
    /// One for each part.
    pub files: Vec<FileStatus>,
    /// `None` unless the policy has `approvals` at its top.
    pub fast_track: Option<FastTrack>,
}
