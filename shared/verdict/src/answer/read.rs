//! Reads an answer from text, and saves what findings it can from an invalid one.

use serde_json::Value;

use super::{json, shapes};
use crate::{Answer, Cast, Reply, Reported, Shapes, Standing};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidAnswer(pub String);

impl Answer {
    pub fn read(text: &str, shapes: Shapes) -> Result<Self, InvalidAnswer> {
        let mut answer = json::read(text).and_then(|value| shapes::read(&value, shapes)).map_err(InvalidAnswer)?;
        // An answer nested in a list or under a key is asked for again. Keep its findings, so the retry can't lose
        // them.
        if shapes == Shapes::Native && answer.says.is_none() && answer.findings.is_empty() {
            answer.findings = salvage(text);
        }
        Ok(answer)
    }

    pub fn reply(&self) -> Reply {
        if self.asks_for_look_ups {
            return Reply::unconcluded();
        }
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
    // If a key is repeated, only its last value was read, and that may be the milder one.
    let is_clear = json::read(&text[..values.byte_offset()]).is_ok();
    Some(if is_clear { finding } else { Reported { severity: None, in_scope: true, ..finding } })
}
