//! What a reviewer might answer, in the native shape.

use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Answer(pub Value);

#[derive(Clone, Debug)]
pub struct Finding(pub Value);

pub fn approve() -> Answer {
    answer("approve")
}

pub fn request_changes() -> Answer {
    answer("request_changes")
}

pub fn abstain() -> Answer {
    answer("abstain")
}

/// An answer that asks for these look-ups.
pub fn look_up(look_ups: impl IntoIterator<Item = Value>) -> Answer {
    abstain().set("look_ups", Value::from_iter(look_ups))
}

pub fn search(text: &str) -> Value {
    json!({ "kind": "search", "text": text, "path": null, "from_line": null, "to_line": null })
}

pub fn read(path: &str) -> Value {
    json!({ "kind": "read", "text": null, "path": path, "from_line": null, "to_line": null })
}

pub fn list(path: &str) -> Value {
    json!({ "kind": "list", "text": null, "path": path, "from_line": null, "to_line": null })
}

fn answer(verdict: &str) -> Answer {
    Answer(json!({
        "findings": [], "earlier_findings": [], "verdict": verdict, "confidence": 0.9, "summary": "",
    }))
}

impl Answer {
    pub fn with(self, finding: Finding) -> Self {
        self.listing("findings", finding.0)
    }

    /// Says that an earlier finding is fixed, and names the file that mends it.
    pub fn fixed(self, id: &str, path: &str) -> Self {
        self.listing("earlier_findings", json!({ "id": id, "status": "fixed", "path": path, "quote": "" }))
    }

    /// Says where an earlier finding is now.
    pub fn open_at(self, id: &str, path: &str, quote: &str) -> Self {
        self.listing("earlier_findings", json!({ "id": id, "status": "open", "path": path, "quote": quote }))
    }

    pub fn still_open(self, id: &str) -> Self {
        self.open_at(id, "", "")
    }

    pub fn set(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.0[field] = value.into();
        self
    }

    fn listing(mut self, list: &str, entry: Value) -> Self {
        self.0[list].as_array_mut().expect("a list").push(entry);
        self
    }
}

pub fn critical(path: &str, quote: &str) -> Finding {
    finding("critical", path, quote)
}

pub fn high(path: &str, quote: &str) -> Finding {
    finding("high", path, quote)
}

pub fn medium(path: &str, quote: &str) -> Finding {
    finding("medium", path, quote)
}

pub fn low(path: &str, quote: &str) -> Finding {
    finding("low", path, quote)
}

fn finding(severity: &str, path: &str, quote: &str) -> Finding {
    Finding(json!({
        "severity": severity, "category": "implementation", "in_scope": true, "path": path, "line": 1, "quote": quote,
        "cited_principle": "builtin#correctness", "description": "This line gives the wrong result.",
        "suggested_fix": "Correct the line.",
    }))
}

impl Finding {
    pub fn citing(self, principle: &str) -> Self {
        self.set("cited_principle", principle)
    }

    pub fn saying(self, description: &str) -> Self {
        self.set("description", description)
    }

    /// For a finding on a caller: names the edit that breaks it.
    pub fn broken_by(self, path: &str, quote: &str) -> Self {
        self.set("edit_path", path).set("edit_quote", quote)
    }

    pub fn out_of_scope(self) -> Self {
        self.set("in_scope", false)
    }

    pub fn set(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.0[field] = value.into();
        self
    }
}

/// A judge's ruling.
pub fn refuted(path: &str, quote: &str) -> Value {
    json!({ "ruling": "refuted", "path": path, "quote": quote, "reason": "This line rules it out.", "look_ups": [] })
}

/// The `intent` reviewer's answer for a change that does what it says.
pub fn as_said() -> Answer {
    Answer(json!({ "claims": [], "undisclosed": [], "earlier_findings": [], "confidence": 0.9, "summary": "" }))
}

impl Answer {
    pub fn claim(self, quote: &str, status: &str) -> Self {
        self.listing("claims", json!({ "quote": quote, "status": status, "reason": "The class is empty." }))
    }

    pub fn undisclosed(self, path: &str, quote: &str) -> Self {
        self.listing("undisclosed", json!({ "path": path, "line": 1, "quote": quote, "reason": "It skips a test." }))
    }
}
