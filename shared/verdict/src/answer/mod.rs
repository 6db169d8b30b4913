//! A reviewer's answer. Prose is never searched for a verdict, and a field that is unclear never softens a finding.

pub(crate) mod json;
mod schema;
mod shapes;

pub use schema::answer_schema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Cast, FindingId, Reply, Reported};

words!(
    /// What the model said. It is kept for audit and can never clear a finding.
    ModelVerdict {
        Approve = "approve",
        RequestChanges = "request_changes",
        Comment = "comment",
        Abstain = "abstain",
        NoGo = "no-go",
    }
);

words!(Standing { Open = "open", Fixed = "fixed" });

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shapes {
    Native,
    /// Also the report, QA and vote shapes of other pipelines.
    Any,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answer {
    /// `None` is well-formed JSON with no `verdict` or `state`.
    pub says: Option<ModelVerdict>,
    pub findings: Vec<Reported>,
    pub earlier: Vec<EarlierFinding>,
    pub confidence: Option<f64>,
    pub summary: String,
    /// Its shape carries no location or citation to check.
    pub at_face_value: bool,
}

/// What the reviewer says now about a finding that it was asked about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EarlierFinding {
    pub id: FindingId,
    pub standing: Standing,
    pub path: String,
    pub quote: String,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidAnswer(pub String);

impl Answer {
    pub fn read(text: &str, shapes: Shapes) -> Result<Self, InvalidAnswer> {
        let mut answer = json::read(text).and_then(|value| shapes::read(&value, shapes)).map_err(InvalidAnswer)?;
        // An answer wrapped in a list or under a key will be asked for again, which must not lose its findings.
        if shapes == Shapes::Native && answer.says.is_none() && answer.findings.is_empty() {
            answer.findings = salvage(text);
        }
        Ok(answer)
    }

    pub fn reply(&self) -> Reply {
        let holds_open = self.earlier.iter().any(|earlier| earlier.standing == Standing::Open);
        let lists_findings = holds_open || !self.findings.is_empty();
        self.says.map_or(Reply::NoVerdict, |says| {
            Reply::Cast(Cast { says, confidence: self.confidence, lists_findings, summary: self.summary.clone() })
        })
    }
}

/// The whole findings that can be read from an invalid answer, so that asking again can't lose them.
pub fn salvage(text: &str) -> Vec<Reported> {
    text.match_indices('{').filter_map(|(start, _)| leading_finding(&text[start..])).collect()
}

fn leading_finding(text: &str) -> Option<Reported> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let object = values.next()?.ok()?;
    let has_text = |key| object.get(key).is_some_and(Value::is_string);
    if !(has_text("description") || has_text("severity")) || object.get("findings").is_some() {
        return None;
    }
    let finding = shapes::finding(&object).ok()?;
    // Of a repeated key only the last was read, and it may be the softer one.
    let is_clear = json::read(&text[..values.byte_offset()]).is_ok();
    Some(if is_clear { finding } else { Reported { severity: None, in_scope: true, ..finding } })
}
