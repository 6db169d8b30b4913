//! Masks the strings in JSON.

use serde_json::Value;

use crate::{Secrets, mask};

/// Masks every string, also where prose repeats a credential that a quote shows, or one that is `known`.
pub fn mask_value(value: &mut Value, known: &Secrets) {
    let mut strings = Vec::new();
    collect_strings("", value, &mut strings);
    let quotes = strings.iter().filter(|(field, _)| *field == "quote");
    let secrets = Secrets::found_in(quotes.map(|(_, quote)| quote.as_str()));
    for (field, text) in strings {
        match field {
            // GitHub needs it as it is, to place a comment.
            "path" => {}
            "quote" | "description" | "suggested_fix" | "replacement" | "new_text" | "summary" => {
                *text = known.hide(&secrets.hide(&mask(text))).into_owned()
            }
            // These are free text too. Any other field may be a word that has to be read back.
            "text" | "reason" | "why" | "answer" | "what" | "note" | "lines" => {
                *text = known.hide(&mask(text)).into_owned()
            }
            _ => *text = mask(text).into_owned(),
        }
    }
}

/// Each string that is long enough to be a credential, with the name of its field.
fn collect_strings<'a>(field: &'a str, value: &'a mut Value, strings: &mut Vec<(&'a str, &'a mut String)>) {
    match value {
        Value::String(text) if text.len() >= 6 => strings.push((field, text)),
        Value::Array(items) => items.iter_mut().for_each(|item| collect_strings(field, item, strings)),
        Value::Object(fields) => fields.iter_mut().for_each(|(field, value)| collect_strings(field, value, strings)),
        _ => {}
    }
}

/// JSON's escapes hide the shape of a credential, so each string is masked as it reads. The answer need not be valid
/// or whole, and a string with nothing to mask stays as the model wrote it.
pub fn mask_answer(text: &str, known: &Secrets) -> String {
    let mut is_escaped = false;
    let is_quote = |character: char| {
        let ends = character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        ends
    };
    let strings: Vec<_> = text.split(is_quote).map(|escaped| (escaped, unescaped(escaped))).collect();
    let secrets = Secrets::found_in(strings.iter().map(|(_, text)| text.as_str()));
    let masked = strings.iter().map(|(escaped, text)| match known.hide(&secrets.hide(&mask(text))) {
        same if same == *text => (*escaped).to_owned(),
        masked => {
            let quoted = serde_json::Value::from(masked).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        }
    });
    masked.collect::<Vec<_>>().join("\"")
}

fn unescaped(string: &str) -> String {
    let read = serde_json::from_str(&format!("\"{string}\""));
    read.unwrap_or_else(|_| string.replace("\\\"", "\"").replace("\\n", "\n"))
}
