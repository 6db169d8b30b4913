//! What a server's rejection teaches about it. A lesson changes how the answer is asked for, never how it is checked.

use super::capabilities::{Capabilities, SchemaSupport};
use super::fitted::{FEWEST_ANSWER_TOKENS, Fitted};
use super::rejection::Rejection;
use super::words::numbers;
use crate::{Effort, Provider};

const CAP_WORDS: [&str; 6] =
    ["max_tokens", "max_completion_tokens", "maxtokens", "maxoutputtokens", "maximum tokens", "max_new_tokens"];
/// How vLLM refers to the token cap when the prompt and the cap exceed the context window.
const ANSWER_SHARE_WORDS: [&str; 2] = ["in the completion", "output tokens"];
const SCHEMA_WORDS: [&str; 5] = ["schema", "response_format", "json_object", "structured output", "grammar"];
/// Anthropic's and Bedrock's names for the field that holds both the schema and the effort.
const OUTPUT_CONFIG_WORDS: [&str; 2] = ["output_config", "outputconfig"];
/// Gemini may say no more than "invalid argument".
const BOUND_WORDS: [&str; 7] =
    ["maxitems", "maxlength", "'minimum'", "'maximum'", "too many states", "too complex", "invalid argument"];
/// The caps to try when a server rejects one without stating its limit.
const COMMON_CAPS: [u32; 2] = [8192, 4096];
/// A rate limit also counts the schema and the framing of the messages.
const RATE_MARGIN_TOKENS: u32 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lesson {
    MaxTokens(u32),
    ContextTokens(u32),
    CompletionCap(bool),
    Schema(SchemaSupport),
    /// The lowest and the highest effort that may be taken.
    Efforts(Effort, Effort),
    NoEffort,
    NoThinkingSetting,
    NoStream,
    NoCacheOptions,
}

impl Lesson {
    /// The first lesson that fits the rejection and has not been applied yet.
    pub fn from_rejection(rejection: &Rejection, call: &Fitted) -> Option<Self> {
        let lessons = match rejection.exceeded_token_rate() {
            // The prompt and the token cap must fit this limit together, as they must a context window.
            Some(limit) => vec![Some(Self::ContextTokens(limit.saturating_sub(RATE_MARGIN_TOKENS)))],
            None => {
                let said = rejection.complaint()?;
                [cache, stream, thinking, schema, token_cap, output_config].map(|lesson| lesson(&said, call)).to_vec()
            }
        };
        lessons.into_iter().flatten().find(|lesson| {
            let mut changed = call.accepts.clone();
            lesson.apply(&mut changed);
            changed != call.accepts
        })
    }

    pub fn apply(self, it: &mut Capabilities) {
        match self {
            Self::MaxTokens(tokens) => it.max_tokens = it.max_tokens.min(tokens),
            Self::ContextTokens(tokens) => it.context_tokens = Some(tokens.min(it.context_tokens.unwrap_or(tokens))),
            Self::CompletionCap(is_taken) => it.has_completion_cap = is_taken,
            Self::Schema(support) => (it.schema, it.needs_schema_in_prompt) = (it.schema.max(support), true),
            Self::Efforts(lowest, highest) => {
                it.efforts = it.efforts.take().map(|taken| lowest.max(*taken.start())..=highest.min(*taken.end()));
            }
            Self::NoEffort => it.efforts = None,
            Self::NoThinkingSetting => (it.thinking_on, it.thinking_off) = (None, None),
            Self::NoStream => it.streams = false,
            Self::NoCacheOptions => (it.has_cache_breakpoints, it.caches_for_an_hour) = (false, false),
        }
    }
}

fn has_any(said: &str, words: &[&str]) -> bool {
    words.iter().any(|word| said.contains(word))
}

fn cache(said: &str, _: &Fitted) -> Option<Lesson> {
    let names_ttl = said.split(|c: char| !c.is_ascii_alphabetic()).any(|word| word == "ttl");
    (names_ttl || said.contains("prompt_cache")).then_some(Lesson::NoCacheOptions)
}

/// Without `stream_options` a stream has no token counts, so rejecting that field turns streaming off too.
fn stream(said: &str, call: &Fitted) -> Option<Lesson> {
    let is_named = said.split(|c: char| !c.is_ascii_alphabetic()).any(|word| matches!(word, "stream" | "streaming"));
    (is_named && call.accepts.streams).then_some(Lesson::NoStream)
}

fn thinking(said: &str, call: &Fitted) -> Option<Lesson> {
    if said.contains("thinking") && call.thinking().is_some() && call.model.provider() != Provider::OpenAi {
        return Some(Lesson::NoThinkingSetting);
    }
    Some(match call.effort().filter(|_| has_any(said, &["effort", "thinking", "reasoning"]))? {
        Effort::None => Lesson::Efforts(Effort::Low, Effort::Max),
        Effort::XHigh | Effort::Max => Lesson::Efforts(Effort::None, Effort::High),
        Effort::Low | Effort::Medium | Effort::High => Lesson::NoEffort,
    })
}

fn schema(said: &str, call: &Fitted) -> Option<Lesson> {
    call.request.schema.as_ref()?;
    let support = match call.accepts.schema {
        SchemaSupport::Whole if has_any(said, &BOUND_WORDS) => SchemaSupport::WithoutBounds,
        _ if !has_any(said, &SCHEMA_WORDS) && !has_any(said, &OUTPUT_CONFIG_WORDS) => return None,
        SchemaSupport::Whole | SchemaSupport::WithoutBounds if call.model.provider() == Provider::OpenAi => {
            SchemaSupport::AnyObject
        }
        _ => SchemaSupport::None,
    };
    Some(Lesson::Schema(support))
}

/// If the field is still rejected without the schema, the effort in it has to go too.
fn output_config(said: &str, call: &Fitted) -> Option<Lesson> {
    call.effort().filter(|_| has_any(said, &OUTPUT_CONFIG_WORDS)).map(|_| Lesson::NoEffort)
}

fn token_cap(said: &str, call: &Fitted) -> Option<Lesson> {
    let names_cap = has_any(said, &CAP_WORDS);
    if let Some((_, after)) = said.split_once("context length") {
        let window = numbers(after).next().filter(|_| names_cap || has_any(said, &ANSWER_SHARE_WORDS))?;
        return Some(Lesson::ContextTokens(window));
    }
    if !names_cap {
        return None;
    }
    // Anthropic writes "exceed context limit: PROMPT + CAP > WINDOW".
    if let Some((_, sum)) = said.split_once("context limit") {
        return numbers(sum).nth(2).map(Lesson::ContextTokens);
    }
    let is_lower = |tokens: &u32| (FEWEST_ANSWER_TOKENS..call.max_tokens()).contains(tokens);
    if let Some(stated) = numbers(said).filter(is_lower).max() {
        return Some(Lesson::MaxTokens(stated));
    }
    let is_unknown = has_any(said, &["unsupported", "not supported", "unrecognized", "unknown", "not permitted"]);
    if is_unknown && said.contains("max_completion_tokens") {
        return Some(Lesson::CompletionCap(!call.accepts.has_completion_cap));
    }
    COMMON_CAPS.into_iter().find(is_lower).map(Lesson::MaxTokens)
}
