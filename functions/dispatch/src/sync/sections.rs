//! Reading issues and descriptions as the Markdown that people see, so that code blocks and comments say nothing.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

static CLOSES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +(?:#|https://[a-z0-9.:-]+/([\w.-]+/[\w.-]+)/issues/)(\d+)\b")
        .expect("a fixed pattern compiles")
});

fn parse(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TASKLISTS)
}

/// The first issue of this repository that a description says it closes.
pub fn linked_issue(description: &str, repository: &str) -> Option<u64> {
    let (mut prose, mut in_code) = (String::new(), false);
    for event in parse(description) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Text(text) if !in_code => prose += &text,
            Event::Start(Tag::Strong | Tag::Emphasis) | Event::End(TagEnd::Strong | TagEnd::Emphasis) => {}
            _ => prose.push('\n'),
        }
    }
    let is_ours =
        |found: &regex::Captures| found.get(1).is_none_or(|named| named.as_str().eq_ignore_ascii_case(repository));
    CLOSES.captures_iter(&prose).find(is_ours)?[2].parse().ok()
}

/// Each section with this heading, up to the next heading of its level or above: its whole range, and where its
/// content starts.
fn ranges(text: &str, title: &str) -> Vec<(Range<usize>, usize)> {
    let mut found: Vec<(Range<usize>, usize)> = Vec::new();
    let (mut open, mut heading) = (None, String::new());
    for (event, range) in parse(text).into_offset_iter() {
        match event {
            Event::Start(Tag::Heading { level, .. }) => {
                heading.clear();
                if let (Some(_), Some(last)) = (open.take_if(|open| level <= *open), found.last_mut()) {
                    last.0.end = range.start;
                }
            }
            Event::Text(words) => heading += &words,
            Event::End(TagEnd::Heading(level))
                if open.is_none() && heading.trim().trim_end_matches(':').eq_ignore_ascii_case(title) =>
            {
                open = Some(level);
                found.push((range.start..text.len(), range.end));
            }
            _ => {}
        }
    }
    found
}

/// The content under this heading; empty if there is none.
pub fn section(text: &str, title: &str) -> String {
    let sections = ranges(text, title).into_iter().map(|(range, content)| tidy(&text[content..range.end]));
    sections.collect::<Vec<_>>().join("\n\n")
}

pub fn without_section(text: &str, title: &str) -> String {
    tidy(&cut(text, ranges(text, title).into_iter().map(|(range, _)| range)))
}

fn tidy(text: &str) -> String {
    text.replace("\r\n", "\n").trim_start_matches('\n').trim_end().to_owned()
}

/// Drops what the page does not show, since nobody who approves the text has seen it.
pub fn visible(text: &str) -> String {
    static HIDDEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?s)<!--.*?(?:-->|$)").expect("a fixed pattern compiles"));
    let parser = parse(text);
    let mut hidden: Vec<_> = parser.reference_definitions().iter().map(|(_, link)| link.span.clone()).collect();
    for (event, html) in parser.into_offset_iter() {
        if matches!(event, Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_)) {
            let comments = HIDDEN.find_iter(&text[html.clone()]);
            hidden.extend(comments.map(|comment| html.start + comment.start()..html.start + comment.end()));
        }
    }
    hidden.sort_by_key(|span| span.start);
    cut(text, hidden.into_iter()).trim().to_owned()
}

fn cut(text: &str, ranges: impl Iterator<Item = Range<usize>>) -> String {
    let (mut kept, mut from) = (String::new(), 0);
    for range in ranges {
        kept += &text[from..range.start.max(from)];
        from = range.end.max(from);
    }
    kept + &text[from..]
}

/// Without each task-list item whose box is not ticked.
pub fn without_unticked(text: &str) -> String {
    let (mut item, mut unticked) = (0..0, Vec::new());
    for (event, range) in parse(text).into_offset_iter() {
        match event {
            Event::Start(Tag::Item) => item = range,
            Event::TaskListMarker(false) => unticked.push(item.clone()),
            _ => {}
        }
    }
    cut(text, unticked.into_iter()).trim_end().to_owned()
}

pub fn has_list(text: &str) -> bool {
    parse(text).any(|event| event == Event::Start(Tag::Item))
}

/// Whether each task-list item is ticked.
pub fn tasks(text: &str) -> Vec<bool> {
    parse(text)
        .filter_map(|event| if let Event::TaskListMarker(ticked) = event { Some(ticked) } else { None })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_prose_links_an_issue_of_this_repository() {
        let linked = |text| linked_issue(text, "acme/widgets");
        assert_eq!(linked("**Fixes** #12, closes #13"), Some(12));
        assert_eq!(linked("Resolves: https://github.com/Acme/widgets/issues/7"), Some(7));
        for text in ["See #12", "`fixes #12`", "```\nfixes #12\n```", "<!-- fixes #12 -->", "fixes other/repo#12"] {
            assert_eq!(linked(text), None, "{text}");
        }
        assert_eq!(linked("Fixes https://github.com/other/repo/issues/7"), None);
    }

    #[test]
    fn a_section_is_what_people_see_under_its_heading() {
        let text = "Intro\r\n## plan:\r\nOne<!-- approve this -->\r\n### Steps\r\nTwo\r\n\r\n[x]: # (hidden)\r\n## Notes\r\nThree";
        assert_eq!(visible(&section(text, "Plan")), "One\n### Steps\nTwo");
        assert_eq!(without_section(text, "Plan"), "Intro\n## Notes\nThree");
        assert_eq!(section("```\n## Plan\nOne\n```", "Plan"), "");
        assert_eq!(
            visible("Strip `<!--` marks.\n\n<!--\nhidden\n-->\nThen ship."),
            "Strip `<!--` marks.\n\n\nThen ship."
        );
    }
}
