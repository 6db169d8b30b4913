//! The earlier commits that a commit's message reverts or blames, and whether it says that they had a fault.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// `Fixes: #12` closes an issue, so after `Fixes:` only a commit's id counts.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    let verbs = [
        r"(?<revert>revert(?:s|ed|ing)?)",
        r"regress(?:ion|ions|ed)(?: (?:that )?(?:was )?introduced)? (?:from|in|by|since|of)",
        r"(?:introduced|caused|broken|broke)(?: recently)? (?:in|by|with)",
    ];
    let number = r"(?:(?:https?://[\w.-]+/)?[\w.-]+/(?<repository>[\w.-]+)(?:#|/pull/)|#)(?<number>\d+)";
    let id = r"(?:https?://[\w./-]+/commit/)?(?<id>[0-9a-f]{7,64})";
    let (verbs, kind) = (verbs.join("|").replace(' ', r"\s+"), r"(?:(?:commit|pr|pull request)\s+)?");
    let named = format!(r"(?:{verbs}):?\s+{kind}[(`\[]?(?:{number}(?<more>(?:(?:,|,?\s+and)\s+#\d+)*)|{id})");
    regex(&format!(r"(?im-u)\b(?:{named}|^fixes:\s+(?<fixed>[0-9a-f]{{7,64}}))\b"))
});
/// How GitHub words the revert of a squashed pull request.
static REVERTED_PULL: LazyLock<Regex> = LazyLock::new(|| regex(r#"(?i)^[^"\n]*revert ".*\(#([0-9]+)\)""#));

/// "Fix" counts only where it opens the subject. "This fix is needless" names no fault, and some projects put
/// `Fixes: SHA` under every clean-up.
static FAULT: LazyLock<Regex> = LazyLock::new(|| {
    let stems =
        "bug|regress|broke|break|crash|panic|segfault|leak|deadlock|corrupt|fail|error|issue|problem|wrong|incorrect";
    regex(&format!(r"(?i)\A(?:[^\n:]+: )?fix|\b(?:{stems}|races?\b|hangs?\b)"))
});
/// Links and the label of `fix: revert` may hold such a word, and say nothing of what was wrong.
static EMPTY_WORDS: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)https?://\S+|\Afix[^\n:]*: revert"));
/// A title in quotes is another commit's words.
static QUOTED: LazyLock<Regex> = LazyLock::new(|| regex(r#""[^\n]*""#));
static SENTENCE_END: LazyLock<Regex> = LazyLock::new(|| regex(r"[.!?]\s|\n\s*[\n*-]"));
/// The start of a sentence such as "This was introduced in #7", which is about whatever the message is about.
static PRONOUN: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)(?:^|\n)\W*(?:(?:this|it)\s+(?:was|is)\s+)?$"));

pub enum Name {
    /// A commit's id, or the start of it.
    Id(String),
    Pull(String),
}

pub struct Mention {
    pub name: Name,
    /// False for the revert of needless work, and for "the helper introduced in #7".
    pub names_fault: bool,
}

/// `remotes` tells this repository's pull requests from another's.
pub fn mentions(message: &str, remotes: &str) -> Vec<Mention> {
    let own_words = QUOTED.replace_all(message, "\"\"");
    let mut mentions = Vec::new();
    // The reason for a revert is about the first change that it names. Others are taken back only along with that one.
    let mut reason_for_revert = Some(&own_words[..]);
    if let Some(found) = REVERTED_PULL.captures(message) {
        let names_fault = reason_for_revert.take().is_some_and(names_fault);
        mentions.push(Mention { name: Name::Pull(found[1].into()), names_fault });
    }
    for found in MENTION.captures_iter(&own_words) {
        let whole = found.get_match();
        let opening = SENTENCE_END.split(&own_words[..whole.start()]).last().unwrap_or_default();
        let reason = if found.name("revert").is_some() {
            reason_for_revert.take()
        } else if found.name("fixed").is_some() || PRONOUN.is_match(opening) {
            Some(&own_words[..])
        } else {
            Some(&own_words[whole.start() - opening.len()..whole.end()])
        };
        let names_fault = reason.is_some_and(names_fault);
        mentions.extend(names(&found, remotes).map(|name| Mention { name, names_fault }));
    }
    mentions
}

fn names_fault(text: &str) -> bool {
    FAULT.is_match(&EMPTY_WORDS.replace_all(text, "..."))
}

fn names(found: &Captures, remotes: &str) -> impl Iterator<Item = Name> {
    let text = |group| found.name(group).map(|text| text.as_str());
    let is_here = text("repository").is_none_or(|name| remotes.contains(name));
    let more = text("more").unwrap_or_default().split(|letter: char| !letter.is_ascii_digit());
    let numbers = text("number").into_iter().chain(more).filter(move |number| is_here && !number.is_empty());
    let id = text("id").or(text("fixed")).map(|id| Name::Id(id.to_ascii_lowercase()));
    numbers.map(|number| Name::Pull(number.into())).chain(id)
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a fixed pattern parses")
}
