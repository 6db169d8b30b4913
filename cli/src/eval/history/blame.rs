//! Which commits a later commit's message reverts or blames.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use gavel_local::Commit;
use regex::Regex;

/// `Fixes: #12` closes an issue, so after `Fixes:` only a commit's id counts.
static BLAME: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"revert(?:s|ed|ing)?|regress(?:ion|ions|ed)(?: (?:that )?(?:was )?introduced)? (?:from|in|by|since|of)|(?:introduced|caused|broken|broke)(?: recently)? (?:in|by|with)";
    let number = r"(?:(?:https?://[\w.-]+/)?[\w.-]+/(?<repository>[\w.-]+)(?:#|/pull/)|#)(?<number>\d+)";
    let id = r"(?:https?://[\w./-]+/commit/)?(?<id>[0-9a-f]{7,64})";
    let (words, kind) = (words.replace(' ', r"\s+"), r"(?:(?:commit|pr|pull request)\s+)?");
    let named = format!(r"(?:{words}):?\s+{kind}[(`\[]?(?:{number}(?<more>(?:(?:,|,?\s+and)\s+#\d+)*)|{id})");
    let pattern = format!(r"(?im-u)\b(?:{named}|^fixes:\s+(?<fixed>[0-9a-f]{{7,64}}))\b");
    Regex::new(&pattern).expect("a fixed pattern parses")
});

/// Without one of these, "introduced in #7" only says where something came from.
static FAULT: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"(?i-u)\b(?:fix|mend|bug|regress|revert|broke|break|crash|panic|leak|fail|error|issue|problem|wrong)";
    Regex::new(words).expect("a fixed pattern parses")
});
/// Reverting a revert lands the change again, and blames nothing.
static REVERT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?i-u)^(?:[\w()/,!-]+: )?(?:revert|reapply)\b"#).expect("a fixed pattern parses"));

/// How GitHub names a pull request in the subject of a merge, of a squash, and of a squash's revert.
static PULL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?-u)^Merge pull request #(\d+)|\(#(\d+)\)\s*$"#).expect("a fixed pattern parses"));
static REVERTED_PULL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?i)^[^"]*revert ".*\(#([0-9]+)\)""#).expect("a fixed pattern parses"));

pub struct History<'a> {
    /// The commits that landed on the branch itself, newest first.
    pub mainline: Vec<&'a Commit>,
    /// Each blamed commit with the first that blames it, the most recently fixed first.
    pub blamed: Vec<(&'a Commit, &'a Commit)>,
    /// For each commit, the place in `mainline` of the one that brought it in.
    landings: HashMap<&'a str, usize>,
}

impl<'a> History<'a> {
    /// `log` starts with the branch's tip. `remotes` tells this repository's pull requests from another's.
    pub fn of(log: &'a [Commit], remotes: &str) -> Self {
        let by_id: BTreeMap<&str, &Commit> = log.iter().map(|commit| (commit.id.as_str(), commit)).collect();
        let first_parent = |commit: &&Commit| by_id.get(commit.parents.first()?.as_str()).copied();
        let mainline: Vec<_> = std::iter::successors(log.first(), first_parent).collect();
        let mut landings = HashMap::new();
        for (place, commit) in mainline.iter().enumerate().rev() {
            let mut pending = vec![*commit];
            while let Some(commit) = pending.pop() {
                if !landings.contains_key(commit.id.as_str()) {
                    landings.insert(commit.id.as_str(), place);
                    pending.extend(commit.parents.iter().filter_map(|id| by_id.get(id.as_str())));
                }
            }
        }
        let pulls: HashMap<_, _> = log
            .iter()
            .filter_map(|commit| Some((PULL.captures(commit.subject())?.extract::<1>().1[0], commit)))
            .collect();
        let with_id = |id: &str| {
            let id = id.to_ascii_lowercase();
            let (found, commit) = by_id.range(id.as_str()..).next()?;
            found.starts_with(&id).then_some(*commit)
        };
        let culprits = |fix: &'a Commit| {
            let named = BLAME.captures_iter(&fix.message).filter(|_| FAULT.is_match(&fix.message)).flat_map(|found| {
                let text = |name| found.name(name).map(|text| text.as_str());
                let is_here = text("repository").is_none_or(|name| remotes.contains(name));
                let more = text("more").unwrap_or_default().split(|letter: char| !letter.is_ascii_digit());
                let numbers = text("number").into_iter().chain(more).filter(|_| is_here);
                let by_id = text("id").or(text("fixed")).and_then(with_id);
                Vec::from_iter(numbers.filter_map(|number| pulls.get(number).copied()).chain(by_id))
            });
            let reverted = REVERTED_PULL.captures(fix.subject()).and_then(|found| pulls.get(&found[1]).copied());
            named.chain(reverted).collect::<Vec<_>>()
        };
        let mut history = Self { mainline, blamed: Vec::new(), landings };
        let mut first_fixes = BTreeMap::new();
        for (order, fix) in log.iter().enumerate() {
            // A slip that was put right before its pull request merged never reached the branch.
            let landed_before = |culprit: &&Commit| history.landing(culprit) > history.landing(fix);
            for culprit in culprits(fix).into_iter().filter(landed_before).filter(|one| !REVERT.is_match(one.subject()))
            {
                first_fixes.insert(&culprit.id, (order, culprit, fix));
            }
        }
        let mut blamed = Vec::from_iter(first_fixes.into_values());
        blamed.sort_by_key(|(order, ..)| *order);
        history.blamed = blamed.into_iter().map(|(_, culprit, fix)| (culprit, fix)).collect();
        history
    }

    /// The place in `mainline` at which the commit reached the branch.
    pub fn landing(&self, commit: &Commit) -> usize {
        self.landings.get(commit.id.as_str()).copied().unwrap_or(self.mainline.len())
    }
}
