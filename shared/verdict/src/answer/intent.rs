//! The `intent` reviewer's answer. It has no verdict and no severity: code makes findings of what it states.

use jsonrepair_rs::jsonrepair;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::shapes::{confidence, earlier_findings, line, text};
use super::{json, schema};
use crate::{Claim, ClaimStatus, EarlierFinding, InvalidAnswer, MAX_LOOK_UPS, Quote, Spot, read_look_ups};

pub const MOST_SPOTS: usize = 3;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct IntentAnswer {
    /// Such an answer has judged nothing yet, and has nothing else.
    pub asks_for_look_ups: bool,
    /// Each with the code that is said to contradict it.
    pub claims: Vec<(Claim, Option<Quote>)>,
    pub undisclosed: Vec<Spot>,
    pub read_first: Vec<Spot>,
    pub earlier: Vec<EarlierFinding>,
    pub confidence: Option<f64>,
    pub summary: String,
}

impl IntentAnswer {
    pub fn read(text: &str) -> Result<Self, InvalidAnswer> {
        let answer = json::read(text).map_err(InvalidAnswer)?;
        if !read_look_ups(&answer).is_empty() {
            return Ok(Self { asks_for_look_ups: true, ..Self::default() });
        }
        let invalid = |why: &str| Err(InvalidAnswer(why.into()));
        if !(answer["claims"].is_array() && answer["undisclosed"].is_array()) {
            return invalid("`claims` or `undisclosed` is missing, null or not a list");
        }
        if list(&answer, "claims").any(|entry| claim(entry).is_none()) {
            return invalid("a claim's `status` is not met, unmet or unknown");
        }
        Ok(Self { confidence: confidence(&answer["confidence"]).map_err(InvalidAnswer)?, ..Self::stated_in(&answer) })
    }

    /// What an invalid answer holds against the change, so that asking again can't lose it.
    pub fn salvage(text: &str) -> Self {
        let repaired = text.find('{').and_then(|start| jsonrepair(&text[start..]).ok());
        let answer: Value = repaired.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
        // An object that other text follows comes back first in a list.
        let Self { mut claims, undisclosed, .. } = Self::stated_in(answer.get(0).unwrap_or(&answer));
        claims.retain(|(claim, _)| claim.status == ClaimStatus::Unmet);
        if claims.is_empty() && text.contains("\"unmet\"") {
            claims.push((Claim { quote: String::new(), status: ClaimStatus::Unmet, reason: String::new() }, None));
        }
        Self { claims, undisclosed, ..Self::default() }
    }

    fn stated_in(answer: &Value) -> Self {
        Self {
            claims: list(answer, "claims").filter_map(claim).collect(),
            undisclosed: list(answer, "undisclosed").map(spot).collect(),
            read_first: list(answer, "read_first").map(spot).collect(),
            earlier: earlier_findings(answer),
            summary: text(&answer["summary"]),
            ..Self::default()
        }
    }
}

fn list<'a>(answer: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> {
    answer[key].as_array().into_iter().flatten()
}

fn claim(entry: &Value) -> Option<(Claim, Option<Quote>)> {
    let status = text(&entry["status"]).parse().ok()?;
    let code = Quote { path: text(&entry["path"]), quote: text(&entry["code"]) };
    let claim = Claim { quote: text(&entry["quote"]), status, reason: text(&entry["reason"]) };
    Some((claim, Some(code).filter(|code| !code.quote.trim().is_empty())))
}

fn spot(entry: &Value) -> Spot {
    let [path, quote, reason] = ["path", "quote", "reason"].map(|key| text(&entry[key]));
    Spot { path, line: line(&entry["line"]), quote, reason }
}

#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Answer {
    #[schemars(length(max = MAX_LOOK_UPS))]
    look_ups: Vec<schema::LookUp>,
    #[schemars(length(max = 20))]
    claims: Vec<CheckedClaim>,
    #[schemars(length(max = 10))]
    undisclosed: Vec<ChangedLine>,
    #[schemars(length(max = MOST_SPOTS))]
    read_first: Vec<ChangedLine>,
    #[schemars(length(max = 60))]
    earlier_findings: Vec<schema::EarlierFinding>,
    #[schemars(range(min = 0, max = 1))]
    confidence: f64,
    #[schemars(length(max = 300))]
    summary: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CheckedClaim {
    #[schemars(length(max = 300))]
    quote: String,
    #[schemars(length(max = 400))]
    reason: String,
    status: ClaimStatus,
    #[schemars(length(max = 1000))]
    path: Option<String>,
    #[schemars(length(max = 500))]
    code: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ChangedLine {
    #[schemars(length(max = 1000))]
    path: String,
    line: u32,
    #[schemars(length(max = 500))]
    quote: String,
    #[schemars(length(max = 400))]
    reason: String,
}

pub fn intent_schema() -> Value {
    schema::strict::<Answer>()
}
