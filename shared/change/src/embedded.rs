//! Finds the images and fonts that a line holds as base64, as in a notebook or a `data:` address.
//!
//! The rule is the one for files: both the content and the name, which here is a media type, must be those of media.

use std::borrow::Cow;
use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;

use crate::FileChange;
use crate::media::{SAMPLE_BYTES, is_media};

const MEDIA_TYPES: [&str; 4] = ["image/", "font/", "application/font-", "application/x-font-"];
/// What stands between the media type and the data, in an address and in JSON.
const SEPARATORS: [&str; 3] = [";base64,", "\": \"", "\":\""];
/// Anything shorter costs little to read.
const LEAST_BYTES: usize = 256;
/// Older notebooks wrap their data, which JSON writes like this.
const WRAP: &str = "\\n";

impl FileChange {
    /// How many images and fonts its changed lines hold.
    pub fn embedded_media(&self) -> usize {
        let changed = self.hunks().iter().flat_map(|hunk| &hunk.lines).filter(|line| line.is_changed());
        changed.map(|line| find(&line.text).len()).sum()
    }
}

/// The consecutive stretches of one line, with a few words in place of each image's share of them.
pub(crate) fn without_media<'a>(stretches: &[&'a str]) -> Vec<Cow<'a, str>> {
    let line = if let [only] = stretches { Cow::Borrowed(*only) } else { stretches.concat().into() };
    let (found, mut end) = (find(&line), 0);
    let shown = |stretch: &&'a str| {
        let start = end;
        end += stretch.len();
        let later = &found[found.partition_point(|data| data.end <= start)..];
        let (mut text, mut at) = (String::new(), start);
        for data in later.iter().take_while(|data| data.start < end) {
            text += &match line.get(at..data.start) {
                Some(before) => format!("{before}⟦an image or font, not shown: {} bytes of base64⟧", data.len()),
                None => "⟦more of it⟧".into(),
            };
            at = data.end.min(end);
        }
        if at == start { Cow::Borrowed(*stretch) } else { (text + &line[at..end]).into() }
    };
    stretches.iter().map(shown).collect()
}

/// In order, and never overlapping.
fn find(line: &str) -> Vec<Range<usize>> {
    let (mut found, mut at) = (Vec::new(), 0);
    while line.len() - at > LEAST_BYTES
        && let Some(slash) = line[at..].find('/')
    {
        at += slash + 1;
        let is_media_type = |kind: &&str| {
            let (group, prefix) = kind.split_at(kind.find('/').map_or(0, |slash| slash + 1));
            line[..at].ends_with(group) && line[at..].starts_with(prefix)
        };
        if !MEDIA_TYPES.iter().any(is_media_type) {
            continue;
        }
        let rest =
            line[at..].trim_start_matches(|letter: char| letter.is_ascii_alphanumeric() || "-.".contains(letter));
        let Some(rest) = SEPARATORS.iter().find_map(|separator| rest.strip_prefix(separator)) else { continue };
        let data = base64_at_start(rest);
        at = line.len() - rest.len() + data.len();
        if data.len() >= LEAST_BYTES && decodes_to_media(data) {
            found.push(at - data.len()..at);
        }
    }
    found
}

fn base64_at_start(text: &str) -> &str {
    let mut end = 0;
    loop {
        end += text[end..].bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte)).count();
        if !text[end..].starts_with(WRAP) {
            return text[..end].trim_end_matches(WRAP);
        }
        end += WRAP.len();
    }
}

fn decodes_to_media(data: &str) -> bool {
    let mut sample: Vec<u8> = data.split(WRAP).flat_map(str::bytes).take(SAMPLE_BYTES / 3 * 4).collect();
    sample.truncate(sample.len() / 4 * 4);
    BASE64_STANDARD_NO_PAD.decode(sample).is_ok_and(|bytes| is_media(&bytes))
}
