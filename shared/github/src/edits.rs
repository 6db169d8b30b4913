//! Which files a commit or a push edited. What it only took over from the base branch is no edit.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use futures::future::try_join;
use gavel_change::{Change, Content, FileChange, Line, MAX_FILES};
use gavel_ids::CommitSha;
use gavel_pipeline::{Failure, Table};

use crate::Repo;

pub struct Edited {
    /// A renamed file has both of its names here.
    pub paths: BTreeSet<String>,
    pub merge_base_before: CommitSha,
    pub merge_base_after: CommitSha,
}

impl Repo {
    /// Every path whose content or mode differs between two commits.
    pub async fn differing_paths(&self, old: &str, new: &str) -> Result<BTreeSet<String>, Failure> {
        Ok(self.differing_files(old, new).await?.into_keys().collect())
    }

    /// The same paths, each with the ids of its old and its new content.
    pub async fn differing_files(
        &self,
        old: &str,
        new: &str,
    ) -> Result<BTreeMap<String, [Option<String>; 2]>, Failure> {
        let (difference, mut files) = (self.tree_difference(old, new).await?, BTreeMap::<_, [_; 2]>::new());
        for (side, entries) in [difference.old, difference.new].into_iter().enumerate() {
            entries.into_iter().for_each(|(path, entry)| files.entry(path).or_default()[side] = Some(entry.sha));
        }
        Ok(files)
    }

    /// How the change into `branch` differs between two heads. A clean merge or rebase edits nothing.
    pub async fn edited(&self, branch: &str, before: &str, after: &str, cache: &Table) -> Result<Edited, Failure> {
        let (old, new) = try_join(self.merge_base(branch, before), self.merge_base(branch, after)).await?;
        let paths = if old.sha == new.sha {
            self.differing_paths(before, after).await?
        } else {
            let old = self.change(&old.sha, before, MAX_FILES, cache).await?.change;
            let new = self.change(&new.sha, after, MAX_FILES, cache).await?.change;
            unmatched(&old, &new).chain(unmatched(&new, &old)).collect()
        };
        Ok(Edited { paths, merge_base_before: old.sha, merge_base_after: new.sha })
    }
}

/// The names of the files that `other` does not edit in the same way.
fn unmatched<'a>(change: &'a Change, other: &'a Change) -> impl Iterator<Item = String> {
    let others: HashMap<_, _> = other.files.iter().map(|file| (&file.path, file)).collect();
    let differs = move |file: &&FileChange| others.get(&file.path).is_none_or(|other| !is_same_edit(file, other));
    change.files.iter().filter(differs).flat_map(FileChange::names).map(str::to_owned)
}

fn is_same_edit(one: &FileChange, other: &FileChange) -> bool {
    let header = |file: &FileChange| (file.old_path.clone(), file.status, file.old_mode, file.new_mode);
    header(one) == header(other)
        && match (&one.content, &other.content) {
            (Content::Text(_), Content::Text(_)) => edits(one).eq(edits(other)),
            _ => one.blob == other.blob,
        }
}

/// The changed lines, and the lines that touch them. The base may have edited any other without a conflict.
fn edits(file: &FileChange) -> impl Iterator<Item = &Line> {
    file.hunks().iter().flat_map(|hunk| {
        let is_near = |at: usize| hunk.lines.iter().take(at + 2).skip(at.saturating_sub(1)).any(Line::is_changed);
        hunk.lines.iter().enumerate().filter(move |(at, _)| is_near(*at)).map(|(_, line)| line)
    })
}
