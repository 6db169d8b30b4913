//! What a provider's reply means: an answer, a reason to come back, or a reason not to.
//!
//! Servers quote the request in their error text, so a message takes only the status and the error's code.

use std::time::Duration;

use gavel_pipeline::{Failure, Recovery};
use http::{HeaderMap, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{ModelId, Stop};

/// Parts of the codes that mean the money has run out. They come with 429, like a limit that passes.
const SPENT_CODES: [&str; 5] = ["insufficient_quota", "billing", "spend_limit", "credit_balance", "budget_exceeded"];
/// Anthropic says the same with 400, and only in words.
const SPENT_PHRASES: [&str; 2] = ["credit balance", "usage limits"];
const TOO_LONG_PHRASES: [&str; 4] = ["too long", "context length", "context size", "context window"];
const LONGEST_WAIT: Duration = Duration::from_hours(24);

pub(super) struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub bytes: Vec<u8>,
}

impl Reply {
    pub fn json<T: DeserializeOwned>(&self, model: &ModelId) -> Result<T, Failure> {
        if !self.status.is_success() {
            return Err(self.failure(model, self.status));
        }
        // The parser's own message can quote the body.
        serde_json::from_slice(&self.bytes).map_err(|error| {
            let code = self.error()["code"].as_u64().and_then(|code| StatusCode::from_u16(code.try_into().ok()?).ok());
            match code {
                // A gateway that has already sent 200 puts the real status in the body.
                Some(status) => self.failure(model, status),
                None if error.is_data() => {
                    Failure::permanent(format!("the reply of {model} is not in its API's shape: check the base URL"))
                }
                None => Failure::retry(format!("the reply of {model} is cut short or is not JSON")),
            }
        })
    }

    /// The error's fields, which Bedrock leaves at the top.
    pub fn error(&self) -> Value {
        let body: Value = serde_json::from_slice(&self.bytes).unwrap_or_default();
        body.get("error").cloned().unwrap_or(body)
    }

    fn failure(&self, model: &ModelId, status: StatusCode) -> Failure {
        let text = String::from_utf8_lossy(&self.bytes).to_lowercase();
        let says = |phrases: &[&str]| status == StatusCode::BAD_REQUEST && phrases.iter().any(|p| text.contains(p));
        let codes = self.codes();
        let spent = says(&SPENT_PHRASES) || codes.iter().any(|code| SPENT_CODES.iter().any(|part| code.contains(part)));
        let (transient, meaning) = match status.as_u16() {
            code if spent || code == 402 => (false, "the account's quota or credit is spent"),
            300..=399 => (false, "it redirects, so set the base URL to the final address"),
            401 => (false, "the key was refused"),
            403 => (false, "these credentials may not use it"),
            404 | 410 => (false, "the model is unknown or retired, or the base URL is wrong"),
            code if code == 413 || says(&TOO_LONG_PHRASES) => (false, "the prompt is too long for it"),
            429 => (true, "it is rate limited"),
            408 | 409 | 424 | 500.. => (true, "the provider is failing or overloaded"),
            _ => (false, "the request was refused"),
        };
        let retry = !spent && self.header("x-should-retry").and_then(|word| word.parse().ok()).unwrap_or(transient);
        let recovery = if retry { Recovery::Retry(self.asked_wait(&text)) } else { Recovery::Permanent };
        let code = codes.first().map(|code| format!(" ({code})")).unwrap_or_default();
        Failure::new(recovery, format!("{model} answered {}{code}: {meaning}", status.as_u16()))
    }

    /// The most specific first.
    fn codes(&self) -> Vec<String> {
        let error = self.error();
        let fields = [&error["details"]["error_code"], &error["code"], &error["type"]].map(Value::as_str);
        let bedrock = self.header("x-amzn-errortype").and_then(|kind| kind.split(':').next());
        let named = |code: &&str| is_code(code) && code.parse::<u16>().is_err();
        fields.into_iter().chain([bedrock]).flatten().filter(named).map(str::to_owned).collect()
    }

    fn asked_wait(&self, text: &str) -> Option<Duration> {
        let number = |name| self.header(name)?.trim().parse::<f64>().ok();
        let seconds = number("retry-after-ms").map(|ms| ms / 1000.0).or(number("retry-after"));
        let wait = Duration::try_from_secs_f64(seconds.or_else(|| seconds_in_words(text))?).ok()?;
        Some(wait.min(LONGEST_WAIT)).filter(|wait| !wait.is_zero())
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

/// LiteLLM writes "try again in 2.5 seconds", and OpenAI "try again in 1m30s" or "20ms".
fn seconds_in_words(text: &str) -> Option<f64> {
    let mut rest = text.split_once("try again in ")?.1;
    let mut total = None;
    while let Some((number, after)) = rest.find(|c: char| !c.is_ascii_digit() && c != '.').map(|at| rest.split_at(at)) {
        let after = after.trim_start();
        let (unit, after) = after.split_at(after.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(after.len()));
        let (Ok(number), Some(scale)) = (number.parse::<f64>(), unit_seconds(unit)) else { break };
        *total.get_or_insert(0.0) += number * scale;
        rest = after.trim_start();
    }
    total
}

fn unit_seconds(unit: &str) -> Option<f64> {
    match unit {
        "ms" => Some(0.001),
        "s" | "second" | "seconds" => Some(1.0),
        "m" | "minute" | "minutes" => Some(60.0),
        "h" | "hour" | "hours" => Some(3600.0),
        _ => None,
    }
}

fn is_code(text: &str) -> bool {
    (1..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// A stop that is neither an end nor a cut.
pub(super) fn other_stop(reason: Option<&str>) -> Stop {
    Stop::Other(reason.filter(|reason| is_code(reason)).unwrap_or("unknown").to_owned())
}

/// Anthropic's and Bedrock's words are the same.
pub(super) fn claude_stop(reason: Option<&str>) -> Stop {
    match reason {
        Some("end_turn") => Stop::Finished,
        Some("max_tokens" | "model_context_window_exceeded") => Stop::CutOff,
        other => other_stop(other),
    }
}
