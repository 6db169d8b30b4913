//! A local server can cut a prompt to its context window and still answer. Such an answer must not pass a change.
//!
//! The server's token count usually shows a cut. If it gives no count, the model must show that it saw the whole prompt.

use gavel_ids::digest;
use gavel_pipeline::Failure;

use super::draft::Draft;
use crate::{Effort, ModelId, Request, Usage};

/// A prompt this short fits any server's default context window.
const NEVER_CUT_TOKENS: u64 = 1024;
/// The same in bytes, for a server that doesn't count. The smallest default window has 2,048 tokens.
const NEVER_CUT_BYTES: usize = 8000;
/// A cut prompt fills a whole window or half of one. Windows are usually a multiple of one of these.
const WINDOW_STEPS: [u64; 2] = [512, 500];
const WINDOW_SLACK: u64 = 3;
const COUNT_PROBE_TOKENS: u32 = 16;
/// Leaves room for a model that can't be kept from thinking.
const RECALL_PROBE_TOKENS: u32 = 2048;

pub(super) enum Reading {
    Whole,
    Cut(Failure),
    /// The extra call that was needed to find out failed.
    Unknown,
}

/// Calls `ask` for one more request if the count leaves doubt, and returns that request's usage too.
pub(super) async fn check(
    model: &ModelId,
    request: &Request,
    answer: &Draft,
    ask: impl AsyncFnOnce(Request) -> Option<Draft>,
) -> (Reading, Usage) {
    let (counted, bytes) = (answer.usage.prompt(), request.system.len() + request.user.len());
    let least = fewest_tokens(&request.system) + fewest_tokens(&request.user);
    let marks = marks(request);
    let probe = match counted {
        0 if bytes > NEVER_CUT_BYTES => recall_probe(request, &marks),
        1.. if counted < least && least > NEVER_CUT_TOKENS => {
            let evidence = format!("read {counted} tokens of a prompt that has at least {least}");
            return (cut(model, evidence), Usage::default());
        }
        // Ollama cuts to a window of any size. No tokenizer makes more tokens than there are bytes.
        _ if (NEVER_CUT_TOKENS + WINDOW_SLACK + 1..bytes as u64).contains(&counted)
            && (answer.is_from_ollama || fills_a_window(counted)) =>
        {
            count_probe(request)
        }
        _ => return (Reading::Whole, Usage::default()),
    };
    let Some(probe) = ask(probe).await else { return (Reading::Unknown, Usage::default()) };
    let reading = match counted {
        _ if probe.interruption.is_some() => Reading::Unknown,
        0 if !marks.iter().all(|mark| probe.text.contains(mark)) => {
            cut(model, "reports no token counts, and could not repeat words from all over the prompt".into())
        }
        1.. if probe.usage.prompt() <= counted.saturating_add(2 * WINDOW_SLACK) => {
            cut(model, format!("read {counted} tokens of a prompt and no more of a longer one"))
        }
        _ => Reading::Whole,
    };
    (reading, probe.usage + probe.wasted)
}

fn fills_a_window(counted: u64) -> bool {
    WINDOW_STEPS.iter().any(|step| (counted + WINDOW_SLACK) % step <= 2 * WINDOW_SLACK)
}

/// A slightly longer prompt gets a higher count, unless both are cut.
fn count_probe(request: &Request) -> Request {
    let user = format!("{}\n{}", request.user, "End of the prompt. ".repeat(20));
    Request { user, max_tokens: COUNT_PROBE_TOKENS, ..request.clone() }
}

/// Words that the prompt can't hold, since they come from its digest.
fn marks(request: &Request) -> [String; 4] {
    let digest = digest(&request.user);
    std::array::from_fn(|index| digest[index * 6..][..6].to_owned())
}

/// The same prompt with a word at each place from which servers cut: the starts of its messages, the middle and the end.
fn recall_probe(request: &Request, marks: &[String; 4]) -> Request {
    let [system, start, middle, end] = marks.each_ref().map(|mark| format!("\nCheck word: {mark}\n"));
    let halfway = request.user.len().saturating_sub(request.system.len()) / 2;
    let (first, second) = request.user.split_at(request.user.floor_char_boundary(halfway));
    Request {
        system: format!("{system}{}", request.system),
        user: format!("{start}{first}{middle}{second}{end}Do nothing else but list the four check words above."),
        cache_points: Vec::new(),
        cache_life: request.cache_life,
        schema: None,
        effort: Some(Effort::None),
        max_tokens: RECALL_PROBE_TOKENS,
        timeout: request.timeout,
    }
}

fn cut(model: &ModelId, evidence: String) -> Reading {
    Reading::Cut(Failure::permanent(format!(
        "{model} {evidence}, so the server cut it: \
         raise its context length (OLLAMA_CONTEXT_LENGTH for Ollama), or lower GAVEL_SHARD_BYTES"
    )))
}

/// A lower bound on the tokens in `text`: about one for each word and each line. It is capped at a fifth of the
/// bytes, because some gateways estimate their count from the size.
fn fewest_tokens(text: &str) -> u64 {
    let words = |line: &str| line.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).count();
    let pieces: usize = text.lines().map(words).filter(|words| *words > 0).map(|words| words + 1).sum();
    (pieces * 9 / 10).min(text.len() / 5) as u64
}
