//! The native, report, QA and vote shapes, read into one type. An answer that mixes them is invalid.

use serde_json::Value;

use crate::{Answer, Cause, EarlierFinding, ModelVerdict, Quote, Reported, Shapes, read_look_ups};

const NATIVE_KEYS: [&str; 5] = ["in_scope", "path", "line", "quote", "cited_principle"];
const MIXED: &str = "it mixes the fields of two answer shapes";

pub fn read(answer: &Value, shapes: Shapes) -> Result<Answer, String> {
    let has = |key| answer.get(key).is_some();
    let is_vote = has("state") || has("blocking_findings");
    if is_vote && (has("verdict") || has("findings")) {
        return Err(MIXED.into());
    }
    let (word_key, list_key) = if is_vote { ("state", "blocking_findings") } else { ("verdict", "findings") };
    let word = match &answer[word_key] {
        Value::Null => None,
        Value::String(word) => Some(word.trim().to_ascii_lowercase()),
        _ => return Err(format!("`{word_key}` is not a string")),
    };
    let listed = match (&answer[list_key], &word) {
        (Value::Array(listed), _) => listed.as_slice(),
        (_, None) => &[],
        _ => return Err(format!("`{list_key}` is missing, null or not a list")),
    };

    let lists = |key: &str| listed.iter().any(|finding| finding.get(key).is_some());
    let is_native = NATIVE_KEYS.into_iter().any(lists);
    let is_foreign = is_vote || lists("inScope") || matches!(word.as_deref(), Some("pass" | "fail"));
    if is_native && is_foreign {
        return Err(MIXED.into());
    }
    if is_foreign && shapes == Shapes::Native {
        return Err("it is not in the shape that was asked for".into());
    }

    let mut findings: Vec<Reported> =
        listed.iter().map(if is_vote { sentence } else { finding }).collect::<Result<_, _>>()?;
    if word.as_deref() == Some("fail") {
        // A `fail` blocks even if its findings would not. It takes its cause from them, preferring `unknown`.
        let cause = findings.iter().map(|finding| finding.cause).max().unwrap_or(Cause::Unknown);
        findings.push(Reported { cause, ..Reported::bare("The QA verdict is FAIL.") });
    }
    Ok(Answer {
        says: word.map(|word| says(&word, is_vote).ok_or(format!("`{word_key}` has an unknown value"))).transpose()?,
        asks_for_look_ups: !read_look_ups(answer).is_empty(),
        findings,
        earlier: earlier_findings(answer),
        confidence: confidence(&answer["confidence"])?,
        summary: text(&answer["summary"]),
        at_face_value: shapes == Shapes::Any && !is_native,
    })
}

fn says(word: &str, is_vote: bool) -> Option<ModelVerdict> {
    match (word, is_vote) {
        ("go", true) | ("approve" | "pass", false) => Some(ModelVerdict::Approve),
        ("request_changes" | "fail", false) => Some(ModelVerdict::RequestChanges),
        ("comment", false) => Some(ModelVerdict::Comment),
        ("no-go", true) => Some(ModelVerdict::NoGo),
        ("abstain", _) => Some(ModelVerdict::Abstain),
        _ => None,
    }
}

pub(super) fn confidence(value: &Value) -> Result<Option<f64>, String> {
    match value.as_f64() {
        Some(confidence) if (0.0..=1.0).contains(&confidence) => Ok(Some(confidence)),
        None if value.is_null() => Ok(None),
        _ => Err("`confidence` is not a number from 0 to 1".into()),
    }
}

fn sentence(value: &Value) -> Result<Reported, String> {
    value.as_str().map(Reported::bare).ok_or_else(|| "a blocking finding is not a string".into())
}

pub fn finding(value: &Value) -> Result<Reported, String> {
    if !value.is_object() {
        return Err("a finding is not an object".into());
    }
    let category = text(&value["category"]);
    let marked_out = category.trim().eq_ignore_ascii_case("out-of-scope");
    Ok(Reported {
        credentials: Vec::new(),
        severity: text(&value["severity"]).parse().ok(),
        cause: category.parse().unwrap_or(Cause::Unknown),
        in_scope: !(marked_out || value["in_scope"] == false || value["inScope"] == false),
        path: text(&value["path"]),
        line: line(&value["line"]),
        quote: text(&value["quote"]),
        principle: text(&value["cited_principle"]).trim().to_owned(),
        description: text(&value["description"]),
        suggested_fix: text(&value["suggested_fix"]),
        replacement: text(&value["replacement"]),
        broken_by: Some(Quote { path: text(&value["edit_path"]), quote: text(&value["edit_quote"]) })
            .filter(|edit| !edit.quote.trim().is_empty()),
    })
}

pub(super) fn earlier_findings(answer: &Value) -> Vec<EarlierFinding> {
    answer["earlier_findings"].as_array().into_iter().flatten().filter_map(earlier).collect()
}

/// An entry that can't be read is skipped, which leaves its finding open.
fn earlier(value: &Value) -> Option<EarlierFinding> {
    Some(EarlierFinding {
        id: text(&value["id"]).parse().ok()?,
        standing: text(&value["status"]).parse().ok()?,
        path: text(&value["path"]),
        line: line(&value["line"]),
        quote: text(&value["quote"]),
    })
}

pub(super) fn line(value: &Value) -> Option<u32> {
    value.as_u64().and_then(|line| line.try_into().ok())
}

pub(super) fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
