//! Past commits, and where a later commit's edits were in an earlier one.

use std::collections::BTreeSet;

use gavel_change::{Content, FileChange, FileStatus, LineKind};
use gavel_pipeline::Failure;

use super::Git;
use super::process::line;

pub struct Commit {
    pub id: String,
    pub parents: Vec<String>,
    /// The day on which it was committed, such as `2026-03-01`.
    pub date: String,
    pub author_email: String,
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
        let format = ["rev-list", "--no-commit-header", "--encoding=UTF-8", "--format=%x00%cs %H %P%n%ae%n%B"];
        let log = line(self.git().args(format).args([format!("-{most}"), self.resolve(tip)?]))?;
        let commits = log.split('\0').filter_map(|entry| {
            let (header, message) = entry.split_once('\n').unwrap_or((entry, ""));
            let (author_email, message) = message.split_once('\n').unwrap_or((message, ""));
            let mut words = header.split_whitespace().map(str::to_owned);
            Some(Commit {
                date: words.next()?,
                id: words.next()?,
                parents: words.collect(),
                author_email: author_email.into(),
                message: message.into(),
            })
        });
        Ok(commits.collect())
    }

    /// The addresses of the remotes, one on each line.
    pub fn remotes(&self) -> Result<String, Failure> {
        line(self.git().args(["remote", "--verbose"]))
    }

    /// The lines that `edits` replace or insert beside, as paths and line numbers of the commit `earlier`, in which
    /// their files were among `paths`. The edits were made to the commit `base`.
    pub fn edited_lines(
        &self,
        edits: &[FileChange],
        base: &str,
        earlier: &str,
        paths: &[String],
    ) -> Result<BTreeSet<(String, u32)>, Failure> {
        let old_path = |file: &FileChange| file.old_path.as_ref().unwrap_or(&file.path).clone();
        let names: Vec<_> = edits.iter().map(old_path).chain(paths.iter().cloned()).collect();
        let since = self.between(earlier, base, &names)?;
        let mut lines = BTreeSet::new();
        for edit in edits.iter().filter(|_| since.over_limit.is_none()) {
            let path = old_path(edit);
            let file = since.files.iter().find(|file| file.path == path);
            let earlier_path = file.map_or(path, old_path);
            for number in old_lines(edit) {
                let numbers = file.map_or(vec![number], |file| numbers_before(file, number));
                lines.extend(numbers.into_iter().map(|number| (earlier_path.clone(), number)));
            }
        }
        Ok(lines)
    }
}

/// The removed lines, and the line before each insertion.
fn old_lines(edit: &FileChange) -> BTreeSet<u32> {
    let has_old_lines = edit.hunks().iter().any(|hunk| hunk.old_start > 0) && edit.status != FileStatus::Added;
    let lines = edit.hunks().iter().filter(|_| has_old_lines).flat_map(|hunk| hunk.numbered());
    let numbers = lines.filter_map(|(old, _, line)| match line.kind {
        LineKind::Context => None,
        LineKind::Removed => Some(old),
        LineKind::Added => Some(old.saturating_sub(1).max(1)),
    });
    numbers.collect()
}

/// Where a line was before `file` changed. One that was rewritten, as by a formatter, was each line that it replaced.
fn numbers_before(file: &FileChange, number: u32) -> Vec<u32> {
    let Content::Text(hunks) = &file.content else { return Vec::new() };
    let rows: Vec<_> = hunks.iter().flat_map(|hunk| hunk.numbered()).collect();
    let blocks = rows.split(|(_, _, line)| !line.is_changed());
    let mut before = number;
    for block in blocks.filter(|block| block.first().is_some_and(|(_, new, _)| *new <= number)) {
        let (removed, added): (Vec<&_>, Vec<&_>) = block.iter().partition(|(.., line)| line.kind == LineKind::Removed);
        if added.iter().any(|(_, new, _)| *new == number) {
            return removed.iter().map(|(old, ..)| *old).collect();
        }
        before = before + removed.len() as u32 - added.len() as u32;
    }
    vec![before]
}
