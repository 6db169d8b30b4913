//! A provider's error: what it means, whether to come back, and what the reader can do about it.

use std::time::Duration;

use gavel_pipeline::{Failure, Recovery};
use http::{HeaderMap, StatusCode};
use serde_json::Value;

use super::fitted::Fitted;
use super::words::{is_code, numbers, quotes, shorten};
use crate::Provider;

/// Parts of the codes that mean the money has run out. They come with 429, just as a temporary limit does.
const SPENT_CODES: [&str; 5] = ["insufficient_quota", "billing", "spend_limit", "credit_balance", "budget_exceeded"];
/// Anthropic and OpenRouter say the same only in words.
const SPENT_PHRASES: [&str; 3] = ["credit balance", "usage limits", "key limit exceeded"];
/// What Gemini, and LiteLLM without a database, say where others answer 401.
const BAD_KEY_PHRASES: [&str; 3] = ["valid api key", "api key expired", "no connected db"];
/// What DeepSeek, OpenRouter, LiteLLM, Bedrock and LM Studio say, in that order, where others answer 404.
const NOT_FOUND_PHRASES: [&str; 5] = [
    "model not exist",
    "not a valid model",
    "invalid model name",
    "model identifier is invalid",
    "unexpected endpoint",
];
/// What comes before the time to wait, from LiteLLM and OpenAI, Gemini, and Azure.
const WAIT_PHRASES: [&str; 3] = ["try again in ", "retry in ", "retry after "];
const TOO_LONG_PHRASES: [&str; 4] = ["too long", "context length", "context size", "context window"];
/// Errors with these statuses are about the account or the model's name, so their words may be shown in public.
/// 401 is left out because its words can hold part of the key.
const ACCOUNT_STATUSES: [u16; 3] = [402, 404, 429];
const LONGEST_WAIT: Duration = Duration::from_hours(24);

#[derive(derive_more::From)]
pub(super) enum CallError {
    #[from(Rejection)]
    Rejected(Box<Rejection>),
    #[from]
    Failed(Failure),
}

pub(super) struct Rejection {
    pub status: StatusCode,
    /// True for an error that came under status 200, whose `status` is what its fields imply.
    pub is_in_body: bool,
    headers: HeaderMap,
    error: Value,
    words: String,
}

impl Rejection {
    pub fn new(status: StatusCode, headers: HeaderMap, body: &[u8]) -> Self {
        let body = serde_json::from_slice(body).unwrap_or_else(|_| Value::from(String::from_utf8_lossy(body)));
        // Gemini wraps the body in a list, and Bedrock leaves the error's fields at the top.
        let body = body.get(0).unwrap_or(&body);
        let error = body.get("error").unwrap_or(body).clone();
        Self { status, is_in_body: false, headers, words: words(&error), error }
    }

    /// A server that has already sent 200 can only put its error in the body.
    pub fn in_body(error: Value) -> Self {
        let code = error["code"].as_u64().or_else(|| error["code"].as_str()?.parse().ok());
        let stated = code.and_then(|code| StatusCode::from_u16(code.try_into().ok()?).ok());
        let implied = match error["type"].as_str() {
            Some("invalid_request_error") => StatusCode::BAD_REQUEST,
            Some("rate_limit_error") => StatusCode::TOO_MANY_REQUESTS,
            _ => StatusCode::BAD_GATEWAY,
        };
        let status = stated.filter(|status| status.as_u16() >= 400).unwrap_or(implied);
        Self { status, is_in_body: true, headers: HeaderMap::new(), words: words(&error), error }
    }

    /// Servers repeat a key that they refuse, and a key can have any shape.
    pub fn hiding(mut self, key: Option<&str>) -> Self {
        // A local server's placeholder, such as `ollama`, is also an ordinary word.
        if let Some(key) = key.filter(|key| key.len() >= 8) {
            self.words = self.words.replace(key, "[masked]");
        }
        self
    }

    pub fn is_busy(&self) -> bool {
        matches!(self.error["type"].as_str(), Some("overloaded_error" | "rate_limit_error"))
    }

    /// The account's limit on tokens a minute, if this request alone is over it. Waiting can't help then.
    pub fn exceeded_token_rate(&self) -> Option<u32> {
        let said = self.words.to_lowercase();
        let (_, rest) = said.split_once("request too large").filter(|_| matches!(self.status.as_u16(), 413 | 429))?;
        numbers(rest.split_once(": limit ")?.1).next()
    }

    /// What the server dislikes about the request, in lower case. `None` if the request is not at fault.
    pub fn complaint(&self) -> Option<String> {
        let parameter = self.error["param"].as_str().unwrap_or_default();
        matches!(self.status.as_u16(), 400 | 422).then(|| format!("{parameter} {}", self.words).to_lowercase())
    }

    pub fn failure(&self, call: &Fitted) -> Failure {
        let (said, codes, status) = (self.words.to_lowercase(), self.codes(), self.status.as_u16());
        let is_vague = matches!(status, 400 | 403) || (self.is_in_body && self.status.is_server_error());
        let says = |phrases: &[&str]| is_vague && phrases.iter().any(|phrase| said.contains(phrase));
        let has_code = |parts: &[&str]| codes.iter().any(|code| parts.iter().any(|part| code.contains(part)));
        let spent = status == 402 || says(&SPENT_PHRASES) || has_code(&SPENT_CODES);
        let is_bedrock = call.model.provider() == Provider::Bedrock;
        let key = if call.model.provider() == Provider::Anthropic { "ANTHROPIC_API_KEY" } else { "OPENAI_API_KEY" };
        let bad_key =
            format!("the key was refused, so check {key}, or for a stack run `gavel setup --rotate model-key`");
        let (transient, meaning) = match status {
            _ if spent => (false, "the account's quota or credit is spent, so add credit or raise its limit"),
            400..=403 if said.contains("anthropic-workspace-id") => {
                (false, "the key needs a workspace, so set ANTHROPIC_WORKSPACE_ID")
            }
            300..=399 => (false, "it redirects, so set the base URL to the final address"),
            401 | 403 if is_bedrock => {
                (false, "these credentials may not use it, so check their expiry, IAM and model access")
            }
            _ if status == 401 || says(&BAD_KEY_PHRASES) => (false, bad_key.as_str()),
            403 => (false, "these credentials may not use it, so check the key's permissions"),
            407 => (false, "the proxy refused the call, so check the user and password in HTTP_PROXY"),
            _ if matches!(status, 404 | 410) || says(&NOT_FOUND_PHRASES) => {
                (false, "the model is unknown or retired, so check GAVEL_MODEL and the base URL")
            }
            _ if has_code(&["content_filter"]) => {
                (false, "its content filter refused the prompt, so add another model to GAVEL_MODEL, as a fallback")
            }
            _ if self.exceeded_token_rate().is_some() => (
                false,
                "one request is over the account's tokens a minute, so lower GAVEL_SHARD_BYTES or have that limit raised",
            ),
            _ if status == 413 || says(&TOO_LONG_PHRASES) => {
                (false, "the prompt is too long for it, so lower GAVEL_SHARD_BYTES or raise its context length")
            }
            429 => (true, "it is rate limited, so wait, or make fewer calls at once"),
            408 | 409 | 424 | 500.. => {
                (true, "the provider is failing or overloaded, so wait, or name a fallback model")
            }
            _ => (false, "the request was refused"),
        };
        let retry = !spent && self.header("x-should-retry").and_then(|word| word.parse().ok()).unwrap_or(transient);
        let recovery = if retry { Recovery::Retry(self.asked_wait(&said)) } else { Recovery::Permanent };
        let answered = if self.is_in_body { "with an error".to_owned() } else { status.to_string() };
        let code = codes.first().map(|code| format!(" ({code})")).unwrap_or_default();
        let failure = Failure::new(recovery, format!("{} answered {answered}{code}: {meaning}", call.model));

        let words = shorten(&self.words);
        let is_public = ACCOUNT_STATUSES.contains(&status)
            && !self.is_in_body
            && !quotes(&words, &call.request.user)
            && !quotes(&words, &call.request.system);
        let failure = failure.with_detail(&words);
        if is_public { Failure::new(recovery, failure.in_full()) } else { failure }
    }

    /// The error's codes, the most specific first.
    fn codes(&self) -> Vec<&str> {
        let error = &self.error;
        let fields = [&error["details"]["error_code"], &error["code"], &error["type"]].map(Value::as_str);
        let bedrock = self.header("x-amzn-errortype").and_then(|kind| kind.split(':').next());
        let named = |code: &&str| is_code(code) && code.parse::<u16>().is_err() && *code != "None";
        fields.into_iter().chain([bedrock]).flatten().filter(named).collect()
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

fn words(error: &Value) -> String {
    let message = [&error["message"], &error["Message"], &error["detail"], error].into_iter().find_map(Value::as_str);
    // OpenRouter says only "Provider returned error", and keeps the reason here.
    let upstream = error["metadata"]["raw"].as_str().map(|raw| format!(": {raw}")).unwrap_or_default();
    message.map_or_else(|| error.to_string(), |message| format!("{message}{upstream}"))
}

/// LiteLLM writes "try again in 2.5 seconds", and OpenAI "try again in 1m30s" or "20ms".
fn seconds_in_words(text: &str) -> Option<f64> {
    let mut rest = WAIT_PHRASES.iter().find_map(|phrase| text.split_once(phrase))?.1;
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
