//! Reading a policy. A mistake is an error with its line, never a fall back to the defaults.

use std::collections::HashSet;
use std::fmt;

use toml::de::{DeTable, DeValue};

use crate::{Policy, Reviewer, count};

/// As in GitHub's own rules.
const MOST_APPROVALS: usize = 10;
const MAX_BYTES: usize = 200_000;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct PolicyError {
    pub line: Option<usize>,
    pub message: String,
    pub hint: Option<String>,
}

impl fmt::Display for PolicyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(line) = self.line {
            write!(f, "line {line}: ")?;
        }
        f.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, "; {hint}"))
    }
}

/// Where a mistake is, such as `reviewers.1.name`, and what it is.
type Mistake = (String, String);

impl Policy {
    pub fn read(bytes: &[u8]) -> Result<Self, PolicyError> {
        let whole_file = |message: String| PolicyError { line: None, message, hint: None };
        if bytes.len() > MAX_BYTES {
            return Err(whole_file(format!("the file is larger than {MAX_BYTES} bytes")));
        }
        let text = str::from_utf8(bytes).map_err(|_| whole_file("the file is not UTF-8; save it as UTF-8".into()))?;
        // TOML would keep CRLF inside a multi-line string.
        let text = &text.replace("\r\n", "\n");
        let line = |offset: usize| text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
        let policy: Policy = toml::from_str(text).map_err(|error| {
            let (message, hint) = with_nearest(error.message());
            PolicyError { line: error.span().map(|span| line(span.start)), message, hint }
        })?;
        match policy.mistakes().into_iter().next() {
            Some((key, message)) => Err(PolicyError { line: offset_of(text, &key).map(line), message, hint: None }),
            None => Ok(policy),
        }
    }

    fn mistakes(&self) -> Vec<Mistake> {
        let mut mistakes = Vec::new();
        let mut require = |right: bool, key: String, message: &str| {
            if !right {
                mistakes.push((key, message.to_owned()));
            }
        };
        require((0.0..=1.0).contains(&self.min_confidence), "min_confidence".into(), "`min_confidence` is from 0 to 1");
        require(self.max_rounds > 0, "max_rounds".into(), "`max_rounds` is at least 1");
        let mentions = |name: &str| name.strip_prefix('@').is_some_and(|login| is_name(login, "-_/[]"));
        require(
            self.mention.as_deref().is_none_or(mentions),
            "mention".into(),
            "`mention` is one name, like `@claude`",
        );
        let has_agent = self.mention.is_some() || self.mention_for.is_empty();
        require(has_agent, "mention_for".into(), "`mention_for` needs a `mention`");
        let are_logins = self.mention_for.iter().all(|login| is_name(login.trim_start_matches('@'), "-_[]"));
        require(are_logins, "mention_for".into(), "`mention_for` lists logins, like `claude[bot]`");
        for (index, path) in self.authority.iter().enumerate() {
            let plain = path.split('/').all(|part| !matches!(part, "" | "." | "..")) && !path.contains(['*', '\\']);
            require(plain, format!("authority.{index}"), "an authority doc is one file's path, like `docs/rules.md`");
        }
        let mut names = HashSet::new();
        for (index, reviewer) in self.reviewers.iter().enumerate() {
            let key = || format!("reviewers.{index}.name");
            require(is_name(&reviewer.name, "-_"), key(), "a reviewer's name is ASCII letters, digits, `-` and `_`");
            require(names.insert(reviewer.name.to_lowercase()), key(), "two reviewers have this name");
            let has_instructions = reviewer.ready_role().is_some() || !reviewer.instructions.trim().is_empty();
            require(
                has_instructions,
                key(),
                "this reviewer needs `instructions`, or a `role`: code, docs, security, qa, second-pass or intent",
            );
            let is_first = !self.reviewers[..index].iter().any(Reviewer::is_intent);
            let reads_all = !reviewer.is_intent() || (is_first && reviewer.paths.is_empty());
            require(reads_all, key(), "there is one `intent` reviewer, and it takes no `paths`");
            let named = reviewer.model.iter().all(|model| !model.trim().is_empty());
            require(named, format!("reviewers.{index}.model"), "a model's name is empty");
        }
        let quorums = self.rules.iter().enumerate().map(|(index, rule)| (format!("rules.{index}.quorum"), rule.quorum));
        for (key, quorum) in quorums.chain([("quorum".into(), self.quorum)]) {
            let (Some(quorum), listed) = (quorum, self.reviewers.iter().filter(|one| !one.is_intent()).count()) else {
                continue;
            };
            require(quorum > 0, key.clone(), "`quorum` is at least 1");
            // With no panel listed, the reviewers may be the files given to `gavel decide`.
            let message = format!("the quorum is {quorum}, but the panel has only {}", count(listed, "reviewer"));
            require(listed == 0 || quorum <= listed, key, &message);
        }
        for (index, rule) in self.rules.iter().enumerate() {
            let logins = rule.approvers.iter().flatten().all(|login| is_name(login.trim_start_matches('@'), "-_"));
            require(logins, format!("rules.{index}.approvers"), "`approvers` lists people's logins, not teams");
        }
        let of_rules =
            self.rules.iter().enumerate().map(|(index, rule)| (format!("rules.{index}.approvals"), rule.approvals));
        for (key, approvals) in of_rules.chain([("approvals".into(), self.approvals)]) {
            require(approvals <= MOST_APPROVALS, key, &format!("`approvals` is at most {MOST_APPROVALS}"));
        }
        for (index, entry) in self.fast_track.iter().enumerate() {
            let (key, within) = (format!("fast_track.{index}"), |name| format!("fast_track.{index}.{name}"));
            // Otherwise a team might drop GitHub's required reviews, in the belief that other changes still wait.
            let message = "`fast_track` needs `approvals = 1` or more at the top, or no change waits for a person";
            require(self.approvals > 0, key.clone(), message);
            require(
                entry.paths.is_some() || entry.authors.is_some(),
                key,
                "a `fast_track` entry needs `paths` or `authors`",
            );
            require(entry.paths.as_ref().is_none_or(|paths| !paths.is_empty()), within("paths"), "`paths` is empty");
            let are_logins = |logins: &Vec<String>| {
                !logins.is_empty() && logins.iter().all(|login| is_name(login.trim_start_matches('@'), "-_[]"))
            };
            let message = "`authors` lists logins, like `dependabot[bot]`";
            require(entry.authors.as_ref().is_none_or(are_logins), within("authors"), message);
        }
        mistakes
    }
}

fn is_name(name: &str, marks: &str) -> bool {
    (1..=64).contains(&name.len())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || marks.contains(letter))
}

fn offset_of(text: &str, key: &str) -> Option<usize> {
    let root = DeTable::parse(text).ok()?;
    let mut steps = key.split('.');
    let first = root.get_ref().get(steps.next()?)?;
    let found = steps.try_fold(first, |value, step| match value.get_ref() {
        DeValue::Array(items) => items.get(step.parse::<usize>().ok()?),
        other => other.get(step),
    });
    found.map(|value| value.span().start)
}

/// Shortens "unknown field `x`, expected one of `a`, `b`" to its first part and the nearest choice.
fn with_nearest(message: &str) -> (String, Option<String>) {
    let Some((fault, choices)) = message.split_once(", expected ").filter(|_| message.starts_with("unknown ")) else {
        return (message.to_owned(), None);
    };
    let given = fault.split('`').nth(1).unwrap_or_default().to_lowercase();
    let likeness = |choice: &&str| strsim::jaro_winkler(&given, choice);
    let nearest = choices.split('`').skip(1).step_by(2).max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let message = match fault.strip_prefix("unknown field") {
        Some(key) => format!("unknown key{key}"),
        None => message.to_owned(),
    };
    (message, nearest.map(|nearest| format!("did you mean `{nearest}`?")))
}
