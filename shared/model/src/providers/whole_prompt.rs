//! A local server can cut a prompt to its context window and still answer. Its own token count gives that away.

use gavel_pipeline::Failure;

use crate::{Completion, ModelId, Request, Stop, Usage};

/// A prompt this short fits any server's default context window.
const NEVER_CUT_TOKENS: u64 = 1024;
/// Windows are multiples of this, and a cut prompt is within a few tokens of filling one.
const WINDOW_STEP: u64 = 1024;
const WINDOW_SLACK: u64 = 2;
const PROBE_TOKENS: u32 = 16;

/// Zero is a server that doesn't count, which shows nothing either way.
pub(super) fn check_count(model: &ModelId, request: &Request, counted: u64) -> Result<(), Failure> {
    let least = fewest_tokens(&request.system) + fewest_tokens(&request.user);
    if counted == 0 || counted >= least || least <= NEVER_CUT_TOKENS {
        return Ok(());
    }
    Err(cut(model, counted, &format!("that has at least {least}")))
}

/// A count that looks like a full window may be chance. If it is, a longer prompt gets a higher one.
pub(super) async fn check_window(
    model: &ModelId,
    request: &Request,
    Completion { usage, stop, .. }: &mut Completion,
    ask: impl AsyncFnOnce(Request) -> Result<Completion, Failure>,
) -> Result<(), Failure> {
    let counted = usage.prompt();
    if counted <= NEVER_CUT_TOKENS + WINDOW_SLACK
        || counted.saturating_add(WINDOW_SLACK) % WINDOW_STEP > 2 * WINDOW_SLACK
    {
        return Ok(());
    }
    let user = format!("{}\n{}", request.user, "End of the prompt. ".repeat(20));
    let Ok(Completion { usage: probe, .. }) = ask(Request { user, max_tokens: PROBE_TOKENS, ..request.clone() }).await
    else {
        // The answer was paid for and may hold blockers, but it can't pass anything.
        *stop = Stop::Other("prompt_may_be_cut".into());
        return Ok(());
    };
    if probe.prompt() <= counted.saturating_add(2 * WINDOW_SLACK) {
        return Err(cut(model, counted, "and no more of a longer one"));
    }
    *usage = Usage {
        input: usage.input.saturating_add(probe.input),
        cache_read: usage.cache_read.saturating_add(probe.cache_read),
        cache_write: usage.cache_write.saturating_add(probe.cache_write),
        output: usage.output.saturating_add(probe.output),
    };
    Ok(())
}

fn cut(model: &ModelId, counted: u64, evidence: &str) -> Failure {
    Failure::permanent(format!(
        "{model} read {counted} tokens of a prompt {evidence}, so the server cut it: \
         raise its context length (OLLAMA_CONTEXT_LENGTH for Ollama)"
    ))
}

/// A tokenizer gives each word a token and each line's end another. Size alone would overrate deep indentation,
/// so it only caps the count, for gateways that estimate tokens from it.
fn fewest_tokens(text: &str) -> u64 {
    let words = |line: &str| line.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).count();
    let pieces: usize = text.lines().map(words).filter(|words| *words > 0).map(|words| words + 1).sum();
    (pieces * 9 / 10).min(text.len() / 5) as u64
}
