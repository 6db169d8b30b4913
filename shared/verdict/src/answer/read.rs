//! Reads an answer from text.

use super::{json, salvage, shapes};
use crate::{Answer, Cast, Reply, Shapes, Standing};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidAnswer(pub String);

impl Answer {
    pub fn read(text: &str, shapes: Shapes) -> Result<Self, InvalidAnswer> {
        let mut answer = json::read(text).and_then(|value| shapes::read(&value, shapes)).map_err(InvalidAnswer)?;
        // An answer nested in a list or under a key is asked for again. Keep its findings, so the retry can't lose
        // them.
        let says_nothing = answer.says.is_none() && answer.findings.is_empty() && !answer.asks_for_look_ups;
        if shapes == Shapes::Native && says_nothing {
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
