//! Checks a judge's quote against the reviewed commit. It is sound only if it is real code that has been reviewed,
//! whoever wrote it, and that can be recognised again.

use std::ops::Range;

use gavel_change::{Change, FileChange, FileStatus, LineKind, Side, is_prose, squash, without_comment};
use gavel_ids::{Digest, digest};
use gavel_verdict::{Cause, Proof, ProofCheck, Reported, is_text};
use serde::{Deserialize, Serialize};

use crate::Files;

/// The fewest bytes, apart from white space, that a proof can have. `import os` just qualifies.
const SHORTEST_PROOF: usize = 8;
/// An edit this close to a quote can change what it does.
const NEIGHBOURS: u32 = 3;
/// Keeps a line of minified code from filling the report.
const SHOWN_BYTES: usize = 2_000;
const STRING_PREFIXES: [char; 8] = ['r', 'R', 'u', 'U', 'b', 'B', 'f', 'F'];

/// The file that a judge quoted.
#[derive(Default)]
pub struct QuotedFile {
    /// The file's text in the reviewed commit. Without it, only the lines in the change are known.
    pub reviewed: Option<String>,
    /// The file's text on the branch that the change will land on, and empty if it is not there. `None` away from
    /// GitHub.
    pub on_branch: Option<String>,
}

/// Digests of the code that a ruling rests on. The ruling ends when either changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quoted {
    pub lines: Digest,
    pub around: Digest,
}

pub struct ProofChecker<'a> {
    pub change: &'a Change,
    /// Whether a reviewer reads the change's edits to the quoted file.
    pub is_reviewed: bool,
    /// Whether the quoted file is one that no judge is served.
    pub is_withheld: bool,
    pub finding: &'a Reported,
    pub path: &'a str,
    pub quote: &'a str,
    pub file: &'a QuotedFile,
}

/// Lines with their numbers.
type Lines<'a> = [(u32, &'a str)];

impl ProofChecker<'_> {
    /// `None` if the quote is not in the reviewed commit.
    pub fn check(&self) -> Option<(Proof, Quoted)> {
        let edited: Vec<&FileChange> = self.change.files.iter().filter(|file| file.path == self.path).collect();
        let rows = || edited.iter().flat_map(|file| file.hunks()).flat_map(|hunk| hunk.numbered());
        let lines: Vec<(u32, &str)> = match &self.file.reviewed {
            Some(text) => (1..).zip(text.lines()).collect(),
            None => {
                let shown = edited.iter().flat_map(|file| file.shown()).flat_map(|hunk| hunk.numbered());
                shown.filter(|row| row.2.is_on(Side::New)).map(|(_, new, line)| (new, line.text.as_str())).collect()
            }
        };
        let found = occurrences(&lines, self.quote);
        let at = found.first()?.clone();
        let (quoted, first, last) = (&lines[at.clone()], lines[at.start].0, lines[at.end - 1].0);
        let text = quoted.iter().map(|line| line.1.trim_end()).collect::<Vec<_>>().join("\n");

        // A removed line has the number of the line after it, so it is inside the quote only past the first.
        let is_edited = rows().any(|(_, new, line)| match line.kind {
            LineKind::Added => (first..=last).contains(&new),
            LineKind::Removed => first < new && new <= last,
            LineKind::Context => false,
        });
        // A file that is new or renamed, or has no readable hunks, counts as wholly from the change: its old text may
        // have a new role.
        let is_new = |file: &&FileChange| file.status != FileStatus::Modified || file.hunks().is_empty();
        let is_from_change = is_edited || edited.iter().any(is_new);
        let is_merged =
            |branch: &String| !occurrences(&(1..).zip(branch.lines()).collect::<Vec<_>>(), &text).is_empty();
        let check = match () {
            _ if self.is_own(quoted) => ProofCheck::Own,
            _ if self.is_withheld => ProofCheck::Exempt,
            _ if is_from_change && !self.is_reviewed => ProofCheck::Added,
            _ if !is_from_change && !self.file.on_branch.as_ref().is_none_or(is_merged) => ProofCheck::Unmerged,
            _ if !is_distinctive(self.quote) => ProofCheck::Trivial,
            _ if !self.is_about_words() && !self.is_code(&lines[..at.start], quoted) => ProofCheck::Prose,
            _ if found.len() > 1 => ProofCheck::Ambiguous,
            _ => ProofCheck::Sound,
        };
        let near = first.saturating_sub(NEIGHBOURS)..=last.saturating_add(NEIGHBOURS);
        let quote = text[..text.floor_char_boundary(SHOWN_BYTES)].to_owned();
        let proof = Proof { path: self.path.into(), line: Some(first), quote, check };
        let around: Vec<_> = lines.iter().filter(|line| near.contains(&line.0)).map(|line| line.1).collect();
        Some((proof, Quoted { lines: digest(&text), around: digest(&around) }))
    }

    /// Whether the quote repeats the finding's own line. Even a copy elsewhere proves only that the fault may be there
    /// too.
    fn is_own(&self, quoted: &Lines) -> bool {
        let located = Files::new(&self.change.files).locate(self.finding).map(|(_, at)| at.lines);
        // Outside the change only the finding's quote is known, which may be part of a line.
        let may_be_part = located.is_none() && self.path == self.finding.path;
        let own = located.unwrap_or_else(|| self.finding.quote.lines().map(str::to_owned).collect());
        let is_among = |own: &String| {
            quoted.iter().any(|line| squash(line.1) == *own || (may_be_part && squash(line.1).contains(own)))
        };
        let own: Vec<_> = own.iter().map(|line| squash(line)).filter(|line| !line.is_empty()).collect();
        // A brace is on many lines, so it counts only if the finding has nothing longer.
        let is_all_short = own.iter().all(|line| line.len() < SHORTEST_PROOF);
        own.iter().filter(|line| is_all_short || line.len() >= SHORTEST_PROOF).any(is_among)
    }

    /// A finding about a document or a written rule may be refuted by quoting prose.
    fn is_about_words(&self) -> bool {
        is_prose(&self.finding.path)
            || is_text(&self.finding.path)
            || matches!(self.finding.cause, Cause::Docs | Cause::Policy)
    }

    fn is_code(&self, before: &Lines, quoted: &Lines) -> bool {
        let mut closer = before.iter().fold(None, |closer, line| block_comment(closer, line.1).1);
        let mut code = String::new();
        for (_, line) in quoted {
            let is_comment;
            (is_comment, closer) = block_comment(closer, line);
            code += &squash(if is_comment { "" } else { without_comment(self.path, line) });
        }
        let parts = self.quote.lines().map(|line| without_comment(self.path, line));
        let in_code: Vec<_> = parts.filter(|part| code.contains(&squash(part))).collect();
        !is_prose(self.path) && is_distinctive(&in_code.join("\n"))
    }
}

/// Whether a line is in a block comment or a docstring, and what would close one that is open after it.
fn block_comment(open: Option<&'static str>, line: &str) -> (bool, Option<&'static str>) {
    if let Some(closer) = open {
        return (true, open.filter(|_| !line.contains(closer)));
    }
    for (opener, closer) in [("/*", "*/"), ("<!--", "-->"), ("\"\"\"", "\"\"\""), ("'''", "'''")] {
        // A long string may open anywhere on its line. A `/*` inside a word is part of a glob.
        let opens = |before: &str| opener == closer || before.is_empty() || before.ends_with([' ', '\t', ';', ',']);
        if let Some((before, rest)) = line.split_once(opener).filter(|(before, _)| opens(before)) {
            let is_whole_line = before.trim_start().trim_end_matches(STRING_PREFIXES).is_empty();
            return (is_whole_line, (!rest.contains(closer)).then_some(closer));
        }
    }
    (false, None)
}

fn is_distinctive(text: &str) -> bool {
    let words = text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    words.count() > 1 && squash(text).len() >= SHORTEST_PROOF
}

/// The indexes of the lines that the first two occurrences touch, white space aside.
fn occurrences(lines: &Lines, quote: &str) -> Vec<Range<usize>> {
    let (needle, mut text, mut ends) = (squash(quote), String::new(), Vec::new());
    for (index, (number, line)) in lines.iter().enumerate() {
        // No quote spans the gap between two hunks.
        if index > 0 && lines[index - 1].0.saturating_add(1) != *number {
            text.push('\n');
        }
        text.extend(line.split_whitespace());
        ends.push(text.len());
    }
    let holding = |offset: usize| ends.partition_point(|end| *end <= offset);
    let starts = text.match_indices(&needle).map(|found| found.0).filter(|_| !needle.is_empty());
    starts.take(2).map(|start| holding(start)..holding(start + needle.len() - 1) + 1).collect()
}
