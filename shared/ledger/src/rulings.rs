//! Which ruling a finding has in one run. A ruling is about a finding and its code, never about a line.

use std::collections::{BTreeMap, BTreeSet};

use gavel_ids::Digest;
use gavel_verdict::{Appeal, Finding};
use serde::{Deserialize, Serialize};

/// The findings that a judge was given, by their keys, and the code that they were on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JudgedFindings {
    #[serde(default)]
    pub findings: BTreeSet<Digest>,
    pub code: Digest,
}

/// The rulings that bear on one run, by their disputes' names, each with its quote checked against that run's commit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rulings(pub BTreeMap<String, (JudgedFindings, Appeal)>);

impl Rulings {
    pub fn apply<'a>(&self, findings: impl IntoIterator<Item = &'a mut Finding>) {
        findings.into_iter().for_each(|finding| finding.appeal = self.of(finding).cloned());
    }

    /// A refutation that holds comes first, and one that has lapsed last.
    fn of(&self, finding: &Finding) -> Option<&Appeal> {
        let is_about = |judged: &JudgedFindings| judged.code == finding.code && judged.findings.contains(&finding.key);
        let appeals = self.0.values().filter(|(judged, _)| is_about(judged)).map(|(_, appeal)| appeal);
        appeals.min_by_key(|appeal| (appeal.has_lapsed(), !appeal.refutes()))
    }
}
