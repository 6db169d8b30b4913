//! A provider's own words, made safe to show. Servers quote the request in them, so they may hold source.

use std::collections::HashSet;

use gavel_redact::mask;

const SHOWN_BYTES: usize = 400;
/// Far more than is shown, so that no credential is cut in two before it is masked.
const MASKED_BYTES: usize = 16_000;
/// A run of this many words that is also in the prompt counts as a quote.
const QUOTE_WORDS: usize = 3;

/// One masked line of bounded length.
pub(super) fn shorten(words: &str) -> String {
    let masked = mask(&words[..words.floor_char_boundary(MASKED_BYTES)]);
    let pieces = masked.split(|c: char| c.is_whitespace() || c.is_control()).filter(|piece| !piece.is_empty());
    let line = pieces.collect::<Vec<_>>().join(" ");
    if line.len() <= SHOWN_BYTES { line } else { format!("{}…", &line[..line.floor_char_boundary(SHOWN_BYTES)]) }
}

/// True if `words` repeat part of the prompt.
pub(super) fn quotes(words: &str, prompt: &str) -> bool {
    fn split(text: &str) -> Vec<&str> {
        text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
    }
    let words = split(words);
    let runs: HashSet<_> = words.windows(QUOTE_WORDS).collect();
    split(prompt).windows(QUOTE_WORDS).any(|run| runs.contains(run))
}

/// True for a short identifier such as `rate_limit_error`, which is safe to show anywhere.
pub(super) fn is_code(text: &str) -> bool {
    (1..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Skips digits that are part of a name, such as a request's id.
pub(super) fn numbers(text: &str) -> impl Iterator<Item = u32> {
    text.split(|c: char| !(c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))).filter_map(|word| word.parse().ok())
}
