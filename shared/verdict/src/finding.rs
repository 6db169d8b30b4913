//! A finding: what a reviewer reported, and what code has since established about it.

use std::fmt;
use std::str::FromStr;

use gavel_ids::Digest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::{Act, Appeal};

words!(Severity { Low = "low", Medium = "medium", High = "high", Critical = "critical" });

words!(
    /// An `unknown` cause blocks like any other, but authorises no automatic rework.
    Cause {
        Implementation = "implementation",
        Spec = "spec",
        Evidence = "evidence",
        Policy = "policy",
        Security = "security",
        Docs = "docs",
        Unknown = "unknown",
    }
);

/// Such as `F3`. It is the same in every round. Reviewers that fault the same line at the same time share one.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr, JsonSchema,
)]
#[schemars(with = "String")]
pub struct FindingId(pub u32);

impl fmt::Display for FindingId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("F{}", self.0))
    }
}

impl FromStr for FindingId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.trim().strip_prefix(['F', 'f']).and_then(|number| number.parse().ok());
        number.map(Self).ok_or_else(|| format!("`{text}` is not a finding's id, such as F3"))
    }
}

/// A finding as its reviewer gave it. Text that was left out is empty.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Reported {
    /// `None` is unknown or missing, and blocks at any threshold.
    pub severity: Option<Severity>,
    pub cause: Cause,
    pub in_scope: bool,
    pub path: String,
    pub line: Option<u32>,
    pub quote: String,
    pub principle: String,
    pub description: String,
    pub suggested_fix: String,
    /// New code for the quoted lines, not yet checked against them.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub replacement: String,
    /// For a finding on code that was looked up, the edit that breaks it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub broken_by: Option<Quote>,
    /// The credentials that the quote holds without their names. It must stay findable, so a report masks them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub credentials: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Quote {
    pub path: String,
    pub quote: String,
}

impl Reported {
    /// A finding with only a description. It has no severity, so it blocks at any threshold.
    pub fn bare(description: impl Into<String>) -> Self {
        Self {
            severity: None,
            cause: Cause::Unknown,
            in_scope: true,
            path: String::new(),
            line: None,
            quote: String::new(),
            principle: String::new(),
            description: description.into(),
            suggested_fix: String::new(),
            replacement: String::new(),
            broken_by: None,
            credentials: Vec::new(),
        }
    }

    /// Orders by severity, with an unknown one above them all.
    pub fn gravity(&self) -> u8 {
        self.severity.map_or(u8::MAX, |severity| severity as u8)
    }

    /// A key that is equal for duplicate findings. The description is used in place of a missing quote.
    pub fn duplicate_key(&self) -> [String; 3] {
        let text = if self.quote.trim().is_empty() { &self.description } else { &self.quote };
        [self.path.clone(), text.split_whitespace().collect(), self.principle.clone()]
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// The answer's shape has no quotes, or there is no diff to look in.
    FaceValue,
    Holds(Place),
    /// What is wrong with it.
    Fails(String),
}

impl Evidence {
    pub fn is_looked_up(&self) -> bool {
        matches!(self, Evidence::Holds(place) if place.looked_up)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    /// The quote touches a line that the change adds or removes.
    pub on_changed_line: bool,
    /// The line number counts in the old file.
    pub old_side: bool,
    /// The line is inside a hunk, so GitHub can hang a comment on it.
    pub commentable: bool,
    /// The line is not part of the change, which breaks it from elsewhere. Usually a look-up showed it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub looked_up: bool,
}

/// The answer's schema bounds a replacement at this length.
pub const REPLACEMENT_CHARS: usize = 2_000;

/// Code that can be committed as it is, in place of these lines of the new file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Replacement {
    pub from_line: u32,
    pub to_line: u32,
    pub new_text: String,
    /// The diff has a removed line among them, so GitHub can't commit it as a suggestion.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub spans_removed_line: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fix {
    /// Its code is no longer in the change.
    #[serde(alias = "gone")]
    Reverted,
    /// A reviewer confirmed the fix, and named the file that mends it.
    Confirmed { path: String },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub id: FindingId,
    /// Names it in the whole repository. Empty in `gavel decide`, which remembers nothing.
    #[serde(default)]
    pub key: Digest,
    pub reviewer: String,
    /// The ballot that lists it. `None` when it is only carried from an earlier round.
    pub ballot: Option<String>,
    pub reported: Reported,
    pub evidence: Evidence,
    /// The reviewer's new code, if it fits this version of the change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replacement: Option<Replacement>,
    /// True if it was first raised on unchanged lines that its reviewer had already read in an earlier round.
    pub late: bool,
    pub fix: Option<Fix>,
    /// Why a reviewer's word that it is fixed did not count.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refused_fix: Option<String>,
    /// A digest of the code around it. A waiver lapses when this changes.
    pub code: Digest,
    pub waivers: Vec<Act>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub appeal: Option<Appeal>,
}

impl Finding {
    /// A finding with no history.
    pub fn new(id: FindingId, reviewer: &str, ballot: &str, reported: Reported, evidence: Evidence) -> Self {
        Self {
            id,
            key: Digest::default(),
            reviewer: reviewer.to_owned(),
            ballot: Some(ballot.to_owned()),
            reported,
            evidence,
            replacement: None,
            late: false,
            fix: None,
            refused_fix: None,
            code: Digest::default(),
            waivers: Vec::new(),
            appeal: None,
        }
    }
}
