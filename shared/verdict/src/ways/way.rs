//! One way forward for a blocked or held pull request.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Policy, SelfApproval};

words!(Action {
    Fix = "fix",
    Dispute = "dispute",
    Waive = "waive",
    ApproveSpec = "approve_spec",
    ApprovePlan = "approve_plan",
    Approve = "approve",
    /// Take back a request for changes.
    Reconsider = "reconsider",
    Retry = "retry",
    MarkReady = "mark_ready",
    Split = "split",
    Override = "override",
    Requeue = "requeue",
    /// Change the policy, or who has access.
    Configure = "configure",
});

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Way {
    pub action: Action,
    /// What to do and who can, in Markdown. It holds no text from the change or from a model.
    pub text: String,
}

impl Way {
    pub(super) fn new(action: Action, text: impl Into<String>) -> Self {
        Self { action, text: text.into() }
    }

    pub fn retry() -> Self {
        let text = "The author or a maintainer can comment `/gavel retry`, and a maintainer can press Re-run. \
            Only what failed is asked again.";
        Self::new(Action::Retry, text)
    }

    /// For a run that has no verdict yet.
    pub fn stop_waiting(policy: &Policy) -> Self {
        let who = match policy.self_approval {
            SelfApproval::Admins => "an admin",
            SelfApproval::Off => "an admin who wrote none of the change (any admin, with `self_approval = \"admins\"`)",
        };
        Self::new(
            Action::Override,
            format!("If a model is down and this can't wait, {who} can comment `/gavel override REASON`."),
        )
    }

    pub fn requeue() -> Self {
        let text = "A maintainer can queue the pull request again once it has passed, or press Re-run to look again.";
        Self::new(Action::Requeue, text)
    }
}
