//! Reads a git binary patch just far enough to tell media from other binaries.

use std::io::Read;

use flate2::read::ZlibDecoder;

use super::reader::{DiffError, Reader};
use crate::media::{SAMPLE_BYTES, is_media};
use crate::{Content, FileStatus};

const BASE85: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

/// The first block makes the new file, and the second makes the old one.
pub(super) fn read_binary_patch(reader: &mut Reader, status: FileStatus) -> Result<Content, DiffError> {
    let new_is_media = read_block(reader)? || status == FileStatus::Removed;
    let old_is_media = read_block(reader)? || status == FileStatus::Added;
    Ok(if new_is_media && old_is_media { Content::Media } else { Content::Binary })
}

/// Whether the block holds media. A delta can't say, without the file that it applies to.
fn read_block(reader: &mut Reader) -> Result<bool, DiffError> {
    let is_literal = reader.take("literal ").is_some();
    if !is_literal && reader.take("delta ").is_none() {
        return Ok(false);
    }
    let mut packed = Vec::new();
    while let Some(line) = reader.peek().map(str::trim_end).filter(|line| !line.is_empty()) {
        packed.extend(decode(line.as_bytes()).ok_or_else(|| reader.error("this is not a line of a binary patch"))?);
        reader.advance();
    }
    reader.advance();
    let mut sample = Vec::new();
    let inflated = ZlibDecoder::new(packed.as_slice()).take(SAMPLE_BYTES as u64).read_to_end(&mut sample);
    Ok(is_literal && inflated.is_ok() && is_media(&sample))
}

/// A letter gives the number of bytes, and then every five digits give four of them.
fn decode(line: &[u8]) -> Option<Vec<u8>> {
    let (length, digits) = match line.split_first()? {
        (letter @ b'A'..=b'Z', digits) => (usize::from(letter - b'A') + 1, digits),
        (letter @ b'a'..=b'z', digits) => (usize::from(letter - b'a') + 27, digits),
        _ => return None,
    };
    let mut bytes = Vec::new();
    for group in digits.chunks(5) {
        let word = group.iter().try_fold(0u32, |word, digit| {
            word.checked_mul(85)?.checked_add(BASE85.iter().position(|known| known == digit)? as u32)
        })?;
        bytes.extend(word.to_be_bytes());
    }
    bytes.truncate(length);
    (digits.len() == length.div_ceil(4) * 5).then_some(bytes)
}
