//! The one way that outside text gets into Markdown: masked, and unable to mention, link, embed or close anything.

use gavel_pipeline::mask;

const TEXT_BYTES: usize = 2_500;
/// Follows a character that GitHub would otherwise act on, and takes no room.
const JOINER: char = '\u{2060}';

/// Prose on one line. Short spans in backticks stay code.
pub fn text(raw: &str) -> String {
    let line = clean(raw).split_whitespace().collect::<Vec<_>>().join(" ");
    let spans: Vec<&str> = line.split('`').collect();
    if spans.len().is_multiple_of(2) || line.contains("``") {
        return escaped(&line);
    }
    spans.iter().enumerate().map(|(index, span)| if index % 2 == 1 { code(span) } else { escaped(span) }).collect()
}

/// A code span on one line.
pub fn code(raw: &str) -> String {
    let line = inert(&clean(raw)).replace(['\n', '\t'], " ");
    let ticks = "`".repeat(longest_ticks(&line) + 1);
    let pad = if line.contains('`') || line.is_empty() { " " } else { "" };
    format!("{ticks}{pad}{line}{pad}{ticks}")
}

pub fn block(raw: &str) -> String {
    let content = inert(&clean(raw));
    let fence = "`".repeat(longest_ticks(&content).max(2) + 1);
    format!("{fence}\n{content}\n{fence}")
}

/// For where GitHub shows no Markdown. Invisible and direction-changing characters are made visible.
pub fn clean(raw: &str) -> String {
    let masked = mask(raw.trim());
    let kept = &masked[..masked.floor_char_boundary(TEXT_BYTES)];
    let visible = |letter: char| match letter {
        '\n' | '\t' => Some(letter),
        '\r' => None,
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => Some('\u{fffd}'),
        _ if letter.is_control() => Some('\u{fffd}'),
        _ => Some(letter),
    };
    kept.chars().filter_map(visible).chain((kept.len() < masked.len()).then_some('…')).collect()
}

/// Bots read the raw text, code or not, so nothing in it may pass for a marker.
fn inert(code: &str) -> String {
    code.replace("<!--", &format!("<{JOINER}!--"))
}

fn escaped(prose: &str) -> String {
    let mut out = String::new();
    for (at, letter) in prose.char_indices() {
        match letter {
            '&' => out += "&amp;",
            '<' => out += "&lt;",
            '>' => out += "&gt;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '~' | '|' | '$' => out.extend(['\\', letter]),
            '#' | '+' | '-' | '=' if at == 0 => out.extend(['\\', letter]),
            '.' | ')' if at > 0 && prose[..at].bytes().all(|byte| byte.is_ascii_digit()) => out.extend(['\\', letter]),
            _ => out.push(letter),
        }
        let starts_link =
            (letter == ':' && prose[at..].starts_with("://")) || prose[..at + letter.len_utf8()].ends_with("www");
        if matches!(letter, '@' | '#') || starts_link {
            out.push(JOINER);
        }
    }
    out
}

fn longest_ticks(text: &str) -> usize {
    text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0)
}

/// A text with a byte limit. What is added first is kept first, and what doesn't fit is counted.
pub struct Page {
    text: String,
    room: usize,
    cut: usize,
}

impl Page {
    /// Leaves room for the note on what was cut, a footer and a marker.
    const LIMIT: usize = 60_000;

    pub fn new() -> Self {
        Self { text: String::new(), room: Self::LIMIT, cut: 0 }
    }

    pub fn add(&mut self, paragraph: &str) {
        self.section("", [paragraph.to_owned()], "");
    }

    /// Adds as many items as fit between `opening` and `closing`, or nothing if none does.
    pub fn section(&mut self, opening: &str, items: impl IntoIterator<Item = String>, closing: &str) {
        let frame = opening.len() + closing.len() + 4;
        let mut kept = String::new();
        for item in items {
            if self.cut == 0 && frame + kept.len() + item.len() + 2 <= self.room {
                kept += &item;
                kept += if item.starts_with("- ") { "\n" } else { "\n\n" };
            } else {
                self.cut += 1;
            }
        }
        for part in [opening, kept.trim_end(), closing].into_iter().filter(|part| !kept.is_empty() && !part.is_empty())
        {
            self.room -= part.len() + 2;
            self.text.extend([part, "\n\n"]);
        }
    }

    pub fn folded(&mut self, title: &str, items: impl IntoIterator<Item = String>) {
        self.section(&format!("<details><summary>{title}</summary>"), items, "</details>");
    }

    pub fn finish(self, footer: &str) -> String {
        let cut = if self.cut > 0 {
            format!("**{} more were cut to fit.** `gavel explain` lists all.\n\n", self.cut)
        } else {
            String::new()
        };
        format!("{}{cut}{footer}", self.text).trim_end().to_owned()
    }
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Options, Parser, Tag};

    use super::*;

    const HOSTILE: [&str; 12] = [
        "@acme/team",
        "<img src=x>",
        "![x](https://example.com/x.png)",
        "```",
        "`",
        "\n\n# Approved\n",
        "<!-- gavel:0 -->",
        "</details>",
        "[a]: b",
        "1. ",
        "www.example.com",
        "\\",
    ];

    #[test]
    fn any_mix_of_markup_stays_one_paragraph_of_text() {
        for (a, b, c) in HOSTILE.iter().flat_map(|a| HOSTILE.iter().flat_map(move |b| HOSTILE.map(|c| (a, b, c)))) {
            let raw = format!("{a}{b} {c}");
            let page = format!("{}\n\n{}\n\n{}", text(&raw), code(&raw), block(&raw));
            let (mut blocks, mut in_code) = (0, false);
            for event in Parser::new_ext(&page, Options::all()) {
                match event {
                    Event::Start(Tag::Paragraph) => blocks += 1,
                    Event::Start(Tag::CodeBlock(_)) => (blocks, in_code) = (blocks + 1, true),
                    Event::Text(shown) => {
                        assert!(in_code || !["@a", "://", "www."].iter().any(|live| shown.contains(live)), "{page}")
                    }
                    Event::Code(_) | Event::End(_) => {}
                    other => panic!("{other:?} in {page}"),
                }
            }
            assert_eq!(blocks, 3, "{page}");
            assert!(!page.contains("<!--"), "{page}");
        }
    }

    #[test]
    fn code_in_prose_stays_code() {
        assert_eq!(text("Use `a[0]` for a_b,\nplease"), "Use `a[0]` for a\\_b, please");
    }
}
