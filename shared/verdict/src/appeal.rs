//! An appeal: what a judge said of a disputed finding, and what code has established about the lines that it quoted.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Act;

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
    /// True for a refutation whose finding's code, or whose proof, has changed since.
    pub fn has_lapsed(&self) -> bool {
        let is_outdated = |proof: &Proof| matches!(proof.check, ProofCheck::CodeChanged | ProofCheck::QuoteChanged);
        self.ruling == Ruling::Refuted && self.proof.as_ref().is_some_and(is_outdated)
    }

    /// True for a refutation whose proof is in the reviewed commit.
    pub fn refutes(&self) -> bool {
        self.ruling == Ruling::Refuted && self.proof.as_ref().is_some_and(|proof| proof.check.is_current())
    }
}

impl ProofCheck {
    /// True if the quote is in the reviewed commit, and the ruling is about the code as it now is.
    pub fn is_current(self) -> bool {
        !matches!(self, Self::Missing | Self::QuoteChanged | Self::CodeChanged)
    }

    pub(crate) fn fault(self) -> Option<&'static str> {
        Some(match self {
            Self::Sound => return None,
            Self::Added => "is new code that no reviewer has read",
            Self::Own => "is the finding's own line",
            Self::Unmerged => "is not on the branch that this change will merge into",
            Self::Exempt => "is in a file that is exempt from review, or withheld",
            Self::Prose => "is prose or a comment",
            Self::Trivial => "is too short to show anything",
            Self::Ambiguous => "occurs more than once in its file",
            Self::Missing => "is not in the reviewed commit",
            Self::QuoteChanged | Self::CodeChanged => "no longer applies",
        })
    }
}
