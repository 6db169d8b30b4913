//! Turns a file's bytes into text without loss: different bytes always give different text.
//!
//! UTF-8 stays as it is, and other bytes are written like `⟦\xcf\xf0⟧`. No encoding is guessed.

use std::borrow::Cow;

/// Opens a run of escaped bytes.
pub(crate) const ESCAPE: &str = "⟦\\x";
/// Source that holds [`ESCAPE`] itself has its bracket escaped, so it can't be mistaken for other bytes.
const LITERAL_ESCAPE: &str = "⟦\\xe2\\x9f\\xa6⟧\\x";

pub fn to_text(bytes: &[u8]) -> Cow<'_, str> {
    if let Some(text) = str::from_utf8(bytes).ok().filter(|text| text.is_ascii() || !text.contains(ESCAPE)) {
        return text.into();
    }
    let (mut text, mut invalid) = (String::new(), Vec::new());
    for chunk in bytes.utf8_chunks() {
        if !chunk.valid().is_empty() {
            flush(&mut invalid, &mut text);
            text += &chunk.valid().replace(ESCAPE, LITERAL_ESCAPE);
        }
        invalid.extend(chunk.invalid());
    }
    flush(&mut invalid, &mut text);
    text.into()
}

pub fn has_escaped_bytes(text: &str) -> bool {
    text.contains(ESCAPE)
}

fn flush(invalid: &mut Vec<u8>, text: &mut String) {
    if !invalid.is_empty() {
        *text += &format!("⟦{}⟧", invalid.escape_ascii());
        invalid.clear();
    }
}

/// True if the bytes start with a UTF-16 byte-order mark. One of UTF-32's starts the same way.
pub(crate) fn is_utf16(bytes: &[u8]) -> bool {
    (bytes.starts_with(b"\xff\xfe") && !bytes.starts_with(b"\xff\xfe\0\0")) || bytes.starts_with(b"\xfe\xff")
}
