//! What a person did: a waiver, an approval, an override or a dispute.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Who did something, when and why.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Act {
    pub who: String,
    pub when: String,
    pub why: String,
    /// Done with the operator's own credentials, which no repository's policy narrows.
    pub operator: bool,
    /// Done by an admin on their own change, under the policy's `self_approval`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub self_approved: bool,
    /// For a waiver that has followed its code: the pull request or the local branch where it was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub given_in: Option<String>,
}

impl Act {
    pub fn may_be_on_own_code(&self) -> bool {
        self.operator || self.self_approved
    }

    /// Who did it, with what a reader should know about that. Such as `ana (self-approved) in #12`.
    pub fn by(&self) -> String {
        let own = if self.self_approved { " (self-approved)" } else { "" };
        let place = self.given_in.as_ref().map(|place| format!(" in {place}")).unwrap_or_default();
        format!("{}{own}{place}", self.who)
    }
}
