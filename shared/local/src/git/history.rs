//! Past commits, and where a later commit's edits were in an earlier one.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use gavel_change::{FileChange, FileStatus, LineKind};
use gavel_pipeline::Failure;

use super::Git;
use super::process::line;

pub struct Commit {
    pub id: String,
    pub parents: Vec<String>,
    /// The day on which it was committed, such as `2026-03-01`.
    pub date: String,
    pub message: String,
}

impl Commit {
    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}

impl Git {
    /// The newest commits that `tip` holds, starting with itself.
    pub fn log(&self, tip: &str, most: usize) -> Result<Vec<Commit>, Failure> {
        let format = ["rev-list", "--no-commit-header", "--encoding=UTF-8", "--format=%x00%cs %H %P%n%B"];
        let log = line(self.git().args(format).args([format!("-{most}"), self.resolve(tip)?]))?;
        let commits = log.split('\0').filter_map(|entry| {
            let (header, message) = entry.split_once('\n').unwrap_or((entry, ""));
            let mut words = header.split_whitespace().map(str::to_owned);
            Some(Commit { date: words.next()?, id: words.next()?, parents: words.collect(), message: message.into() })
        });
        Ok(commits.collect())
    }

    /// The addresses of the remotes, one on each line.
    pub fn remotes(&self) -> Result<String, Failure> {
        line(self.git().args(["remote", "--verbose"]))
    }

    /// The lines that `edit` replaces or inserts beside, as paths and line numbers of the commit `earlier`. The edit was
    /// made to the commit `base`. A line that was written between the two commits is left out.
    pub fn edited_lines(&self, edit: &FileChange, base: &str, earlier: &str) -> Result<Vec<(String, u32)>, Failure> {
        let ranges = old_lines(edit);
        let path = edit.old_path.as_ref().unwrap_or(&edit.path);
        // Given an empty range of commits, git would blame the checkout.
        if ranges.is_empty() || earlier == base {
            return Ok(ranges.into_iter().flatten().map(|line| (path.clone(), line)).collect());
        }
        let mut blame = self.git();
        blame.args(["blame", "--line-porcelain", "--no-textconv", "--no-ignore-revs-file"]);
        blame.args(ranges.iter().map(|range| format!("-L{},{}", range.start(), range.end())));
        let blamed = line(blame.args([&format!("{earlier}..{base}"), "--", path]))?;
        // Each entry opens with the line's commit and its number there, and names its file last.
        let (mut lines, mut number) = (Vec::new(), None);
        for row in blamed.lines() {
            if let Some(numbers) = row.strip_prefix(earlier) {
                number = numbers.split_whitespace().next().and_then(|number| number.parse().ok());
            } else if let Some(path) = row.strip_prefix("filename ") {
                let path = gix_quote::ansi_c::undo(path.into()).map_or(path.into(), |(path, _)| path.to_string());
                lines.extend(number.take().map(|number| (path, number)));
            }
        }
        Ok(lines)
    }
}

/// The removed lines, and the line before each insertion.
fn old_lines(edit: &FileChange) -> Vec<RangeInclusive<u32>> {
    let has_old_lines = edit.hunks().iter().any(|hunk| hunk.old_start > 0) && edit.status != FileStatus::Added;
    let lines = edit.hunks().iter().filter(|_| has_old_lines).flat_map(|hunk| hunk.numbered());
    let numbers = lines.filter_map(|(old, _, line)| match line.kind {
        LineKind::Context => None,
        LineKind::Removed => Some(old),
        LineKind::Added => Some(old.saturating_sub(1).max(1)),
    });
    let numbers = Vec::from_iter(BTreeSet::from_iter(numbers));
    numbers.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..=run[run.len() - 1]).collect()
}
