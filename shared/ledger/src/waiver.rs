//! A waiver is about one finding, on the code and at the severity that its giver saw.

use gavel_ids::Digest;
use gavel_verdict::{Act, Cause, Finding, FindingId, LapseCause};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Waiver {
    /// The finding's id on the pull request or branch where the waiver was given.
    pub finding: FindingId,
    pub code: Digest,
    pub gravity: u8,
    /// The finding was not about security when it was waived.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub excludes_security: bool,
    pub act: Act,
}

impl Waiver {
    pub fn of(finding: &Finding, act: Act) -> Self {
        let (gravity, excludes_security) = (finding.reported.gravity(), finding.reported.cause != Cause::Security);
        Self { finding: finding.id, code: finding.code.clone(), gravity, excludes_security, act }
    }

    /// Why the waiver no longer covers its finding, if it doesn't.
    pub fn lapse(&self, finding: &Finding) -> Option<LapseCause> {
        let is_now_security = self.excludes_security && finding.reported.cause == Cause::Security;
        if self.code != finding.code {
            Some(LapseCause::CodeChanged)
        } else {
            (self.gravity < finding.reported.gravity() || is_now_security).then_some(LapseCause::Graver)
        }
    }
}
