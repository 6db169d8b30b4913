//! An answer after parsing, whichever shape it came in.

use serde::{Deserialize, Serialize};

use crate::{FindingId, ModelVerdict, Reported};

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
    /// Such an answer casts no vote.
    pub asks_for_look_ups: bool,
    pub findings: Vec<Reported>,
    pub earlier: Vec<EarlierFinding>,
    pub confidence: Option<f64>,
    pub summary: String,
    /// True if the answer's shape has no location or citation, so its findings can't be checked against the code.
    pub at_face_value: bool,
}

/// What the reviewer says now about a finding that it was asked about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EarlierFinding {
    pub id: FindingId,
    pub standing: Standing,
    /// For `open`, where the fault is now. For `fixed`, only the file that mends it.
    pub path: String,
    pub line: Option<u32>,
    pub quote: String,
}
