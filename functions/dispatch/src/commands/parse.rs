//! Commands in a comment. One starts a line of plain prose: quotes, code and HTML never give any.

use gavel_records::Command;
use gavel_verdict::FindingId;
use pulldown_cmark::{Event, Parser, Tag, TagEnd};

const MOST_COMMANDS: usize = 20;
const REASON_BYTES: usize = 500;

/// Each command line, with what it means or what is wrong with it. `implied` is the finding of the comment's thread.
pub fn commands(comment: &str, implied: Option<FindingId>) -> Vec<(String, Result<Command, String>)> {
    let lines = prose_lines(comment);
    let lines = lines.iter().filter(|line| word(line).0 == "/gavel");
    let clipped = lines.map(|line| line[..line.floor_char_boundary(REASON_BYTES)].trim_end());
    let meaning = |earlier, line| match earlier {
        ..MOST_COMMANDS => command(word(line).1, implied),
        _ => Err(format!("only a comment's first {MOST_COMMANDS} commands count; send the rest again")),
    };
    clipped.take(MOST_COMMANDS + 1).enumerate().map(|(earlier, line)| (line.into(), meaning(earlier, line))).collect()
}

/// The lines that start with plain words, as they were written: Markdown would take `__call__` for bold.
fn prose_lines(comment: &str) -> Vec<String> {
    let (mut lines, mut nesting, mut line_start) = (Vec::new(), 0, None);
    for (event, span) in Parser::new(comment).into_offset_iter() {
        match event {
            Event::Start(Tag::BlockQuote(_) | Tag::CodeBlock(_) | Tag::Item | Tag::Heading { .. }) => nesting += 1,
            Event::End(TagEnd::BlockQuote(_) | TagEnd::CodeBlock | TagEnd::Item | TagEnd::Heading(_)) => nesting -= 1,
            _ if nesting > 0 => {}
            Event::Start(Tag::Paragraph) => line_start = Some(span.start),
            Event::SoftBreak | Event::HardBreak => line_start = Some(span.end),
            Event::Start(Tag::Emphasis | Tag::Strong) => {}
            Event::Text(_) => lines.extend(line_start.take().map(|start| {
                let line = comment[span.start..].lines().next().unwrap_or_default();
                // A command may be set in bold or italics.
                line.replacen(comment[start..span.start].trim(), "", 1)
            })),
            // Code, links and tagged words don't start a line.
            _ => line_start = None,
        }
    }
    lines
}

fn word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim()))
}

/// The finding that a command is about, and the reason after it.
fn finding_and_reason(verb: &str, text: &str, implied: Option<FindingId>) -> Result<(FindingId, String), String> {
    let (id, reason) = word(text);
    let named = id.trim_end_matches([':', ',']).parse().ok().map(|id| (id, reason));
    let given = named.or(implied.map(|id| (id, text))).filter(|(_, reason)| !reason.is_empty());
    given.map(|(id, reason)| (id, reason.into())).ok_or_else(|| match implied {
        Some(_) => format!("this needs a reason: `/gavel {verb} REASON`"),
        None => format!("this needs a finding and a reason: `/gavel {verb} F3 REASON`"),
    })
}

fn command(text: &str, implied: Option<FindingId>) -> Result<Command, String> {
    let (verb, rest) = word(text);
    match (verb.to_lowercase().as_str(), word(rest)) {
        ("waive", _) => {
            finding_and_reason("waive", rest, implied).map(|(finding, reason)| Command::Waive { finding, reason })
        }
        ("dispute", _) => {
            finding_and_reason("dispute", rest, implied).map(|(finding, reason)| Command::Dispute { finding, reason })
        }
        ("override", _) if rest.is_empty() => Err("an override needs a reason: `/gavel override REASON`".into()),
        ("override", _) => Ok(Command::Override { reason: rest.into() }),
        ("approve", (what, _)) if what.eq_ignore_ascii_case("plan") => Ok(Command::ApprovePlan),
        ("approve", (what, _)) if what.eq_ignore_ascii_case("spec") => Ok(Command::ApproveSpec),
        ("approve", ("", _)) => Ok(Command::ApprovePull { reason: String::new() }),
        ("approve", _) => {
            Err("say `/gavel approve plan` or `/gavel approve spec`; for the pull request, use GitHub's Approve".into())
        }
        ("retry", _) => Ok(Command::Retry),
        ("explain", _) => Ok(Command::Explain),
        ("help" | "", _) => Ok(Command::Help),
        _ => Err("there is no such command; `/gavel help` lists them".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_start_lines_of_prose() {
        let found = commands("Thanks!\r\n/gavel waive f3 `id` is checked above\r\n\r\n/gavel Retry", None);
        let waiver = Command::Waive { finding: FindingId(3), reason: "`id` is checked above".into() };
        assert_eq!(found.into_iter().map(|(_, command)| command).collect::<Vec<_>>(), [Ok(waiver), Ok(Command::Retry)]);
    }

    #[test]
    fn a_reason_is_kept_as_it_was_written() {
        for reason in ["ParamType.__call__ checks it", "a Vec<String> of *args, **kwargs", "see [1](a) &amp; `b`"] {
            let dispute = Command::Dispute { finding: FindingId(1), reason: reason.into() };
            assert_eq!(commands(&format!("Hello\r\n/gavel dispute F1 {reason}\r\n"), None)[0].1, Ok(dispute));
        }
        assert_eq!(commands("**/gavel retry**", None)[0].1, Ok(Command::Retry));
    }

    #[test]
    fn quotes_code_and_mentions_give_none() {
        for text in [
            "> /gavel retry",
            "> He said\n/gavel retry",
            "```\n/gavel retry\n```",
            "    /gavel retry",
            "`/gavel retry`",
            "- /gavel retry",
            "<!--\n/gavel retry\n-->",
            "<code>/gavel retry</code>",
            "try /gavel retry",
            "/gavelretry",
        ] {
            assert_eq!(commands(text, None), [], "{text}");
        }
    }

    #[test]
    fn commands_past_the_limit_get_one_refusal() {
        for (given, refused) in [(20, 0), (21, 1), (500, 1)] {
            let found = commands(&"/gavel retry\n".repeat(given), None);
            let (read, rest): (Vec<_>, Vec<_>) = found.iter().partition(|(_, command)| command.is_ok());
            assert_eq!((read.len(), rest.len()), (20, refused));
        }
    }

    #[test]
    fn a_command_without_its_reason_is_refused() {
        for text in
            ["/gavel waive F3", "/gavel waive it is fine", "/gavel override", "/gavel approve it", "/gavel merge"]
        {
            assert!(commands(text, None)[0].1.is_err(), "{text}");
        }
    }
}
