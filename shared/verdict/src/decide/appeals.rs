//! What a ruling makes of a finding. A judge's word alone clears nothing.

use crate::{Appeal, Cause, Finding, Policy, ProofCheck, ReportedAppeal, Role, Ruling, Severity, Status};

impl Finding {
    /// True at any sign of a security finding. An unknown cause counts, since it may be one.
    pub fn is_about_security(&self, policy: &Policy) -> bool {
        let mut raisers = policy.reviewers.iter().filter(|reviewer| reviewer.name == self.reviewer);
        matches!(self.reported.cause, Cause::Security | Cause::Unknown)
            || self.reported.principle.to_lowercase().contains("security")
            || raisers.any(|reviewer| reviewer.ready_role() == Some(Role::Security))
    }

    /// The status that its appeal gives a finding which would otherwise stand. `None` leaves it as it was.
    pub(crate) fn status_on_appeal(&self, policy: &Policy) -> Option<Status> {
        let appeal = self.appeal.as_ref().filter(|appeal| policy.appeals && appeal.ruling == Ruling::Refuted)?;
        let check = appeal.proof.as_ref().map(|proof| proof.check).filter(|check| check.is_current())?;
        let is_cleared = check == ProofCheck::Sound && self.too_grave(policy).is_none();
        Some(if is_cleared { Status::Withdrawn } else { Status::Disputed })
    }

    pub fn reported_appeal(&self, policy: &Policy) -> Option<ReportedAppeal> {
        let appeal = self.appeal.as_ref().filter(|_| policy.appeals)?;
        let check = appeal.proof.as_ref().map_or(ProofCheck::Missing, |proof| proof.check);
        let outcome = match (appeal.ruling, check, self.too_grave(policy)) {
            (Ruling::Stands, ..) => "the judge ruled that it stands".into(),
            (Ruling::Invalid, ..) => "the judge gave no valid ruling, so it stands".into(),
            (_, ProofCheck::CodeChanged, _) => "its refutation has lapsed, because the finding's code changed".into(),
            (_, ProofCheck::QuoteChanged, _) => "its refutation has lapsed, because the quoted code changed".into(),
            (.., Some(kind)) if check.is_current() => format!("the judge refuted it, but only a person clears {kind}"),
            _ => match check.fault() {
                Some(fault) => format!("the judge refuted it, but with a quote that {fault}"),
                None => "the judge refuted it with code that has been reviewed".into(),
            },
        };
        Some(ReportedAppeal { outcome, appeal: appeal.clone() })
    }

    /// True if the policy allows disputes, and this version of its code has had no ruling.
    pub(crate) fn is_open_to_appeal(&self, policy: &Policy) -> bool {
        policy.appeals && self.appeal.as_ref().is_none_or(Appeal::has_lapsed)
    }

    /// The kind of finding that this is, if no model may clear that kind.
    pub(crate) fn too_grave(&self, policy: &Policy) -> Option<&'static str> {
        match self.reported.severity {
            None => Some("a finding of unknown severity"),
            Some(Severity::Critical) => Some("a critical finding"),
            Some(Severity::High) => Some("a high finding"),
            Some(_) => self.is_about_security(policy).then_some("a finding that may be about security"),
        }
    }
}
