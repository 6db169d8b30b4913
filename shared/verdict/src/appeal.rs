//! An appeal: what a judge said of a disputed finding, and what code has established about the lines that it quoted.
//! A judge's word alone clears nothing.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Act, Cause, Finding, Policy, Role, Severity, Status};

words!(
    /// `invalid` is an answer that could not be read, or that never came to a ruling.
    Ruling { Stands = "stands", Refuted = "refuted", Invalid = "invalid" }
);

words!(
    /// What a judge's quote is in the reviewed commit. Only `sound` can withdraw a finding.
    ProofCheck {
        Sound = "sound",
        Added = "added",
        Own = "own",
        Unmerged = "unmerged",
        Exempt = "exempt",
        Prose = "prose",
        Trivial = "trivial",
        Ambiguous = "ambiguous",
        Missing = "missing",
        QuoteChanged = "quote_changed",
        CodeChanged = "code_changed",
    }
);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Appeal {
    /// Who disputed the finding, and why.
    pub act: Act,
    pub ruling: Ruling,
    /// The judge's own words, or what is wrong with an invalid answer.
    pub reason: String,
    /// The code that the ruling rests on.
    pub proof: Option<Proof>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Proof {
    pub path: String,
    /// `null` when the quote is not in the reviewed commit.
    pub line: Option<u32>,
    pub quote: String,
    pub check: ProofCheck,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct ReportedAppeal {
    /// What came of it, in Gavel's own words.
    pub outcome: String,
    #[serde(flatten)]
    pub appeal: Appeal,
}

impl Appeal {
    pub(crate) fn is_of_other_code(&self) -> bool {
        self.proof.iter().any(|proof| proof.check == ProofCheck::CodeChanged)
    }
}

impl ProofCheck {
    /// True if the quote is in the reviewed commit, and the ruling is about the code as it now is.
    pub fn is_current(self) -> bool {
        !matches!(self, Self::Missing | Self::QuoteChanged | Self::CodeChanged)
    }

    fn fault(self) -> Option<&'static str> {
        Some(match self {
            Self::Sound => return None,
            Self::Added => "is code that this change adds, moves or renames",
            Self::Own => "is the finding's own line",
            Self::Unmerged => "is not on the branch that this change will merge into",
            Self::Exempt => "is in a file that is exempt from review",
            Self::Prose => "is prose or a comment",
            Self::Trivial => "is too short to show anything",
            Self::Ambiguous => "occurs more than once in its file",
            Self::Missing => "is not in the reviewed commit",
            Self::QuoteChanged | Self::CodeChanged => "no longer applies",
        })
    }
}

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
                None => "the judge refuted it with code that was there before this change".into(),
            },
        };
        Some(ReportedAppeal { outcome, appeal: appeal.clone() })
    }

    /// True if the policy allows disputes, and this version of its code has had no ruling.
    pub(crate) fn is_open_to_appeal(&self, policy: &Policy) -> bool {
        policy.appeals && self.appeal.as_ref().is_none_or(Appeal::is_of_other_code)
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
