//! All outside text enters Markdown here. It is masked, and it can't mention, link, embed or close anything.

use gavel_redact::{is_masked, mask};

const TEXT_BYTES: usize = 2_500;
/// An invisible character. It is put after a character that GitHub would otherwise act on.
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
    let line = without_markers(&clean(raw)).replace(['\n', '\t'], " ");
    let ticks = "`".repeat(longest_ticks(&line) + 1);
    let pad = if line.contains('`') || line.is_empty() { " " } else { "" };
    format!("{ticks}{pad}{line}{pad}{ticks}")
}

pub fn block(raw: &str) -> String {
    fenced("", &as_code(raw))
}

/// A block that GitHub offers to commit. There is none if the code can't be shown exactly as it is.
pub fn suggestion(raw: &str) -> Option<String> {
    (as_code(raw) == raw && !is_masked(raw)).then(|| fenced("suggestion", raw))
}

/// The first line keeps its indentation.
fn as_code(raw: &str) -> String {
    let blank = raw[..raw.len() - raw.trim_start().len()].rsplit('\n').next().unwrap_or_default();
    let indent = blank.matches([' ', '\t']).take(TEXT_BYTES).collect::<String>();
    indent + &without_markers(&clean(raw))
}

fn fenced(kind: &str, content: &str) -> String {
    let fence = "`".repeat(longest_ticks(content).max(2) + 1);
    format!("{fence}{kind}\n{content}\n{fence}")
}

/// Plain text, for fields that GitHub doesn't read as Markdown. Control and text-direction characters are replaced.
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

/// Bots read the raw text, even inside code, so no HTML comment may survive to pose as a marker.
fn without_markers(code: &str) -> String {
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
