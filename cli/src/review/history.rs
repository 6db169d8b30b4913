//! Where selected work stands in its repository's history.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use gavel_change::Change;
use gavel_ids::CommitSha;
use gavel_local::Git;
use gavel_pipeline::Failure;
use gavel_plan::{BaseEdit, History};
use gavel_records::Run;

use super::selected::{End, Selected};

/// As many as GitHub lists for a pull request.
const MOST_COMMITS: usize = 250;

pub struct LocalHistory {
    pub git: Git,
    pub selected: Selected,
}

#[async_trait]
impl History for LocalHistory {
    async fn commits(&self, run: &Run) -> Result<BTreeSet<CommitSha>, Failure> {
        if run.head == run.base {
            return Ok(BTreeSet::new());
        }
        Ok(self.git.commits_between(&run.base, &run.head, MOST_COMMITS)?.into_iter().map(CommitSha::from).collect())
    }

    async fn base_edits(&self, earlier: &CommitSha) -> Result<BTreeMap<String, BaseEdit>, Failure> {
        let files = self.git.differing_files(earlier, &self.selected.base)?;
        Ok(files.into_iter().map(|(path, [then, now])| (path, BaseEdit { then, now })).collect())
    }

    async fn uncommitted(&self, change: &Change) -> Result<BTreeSet<String>, Failure> {
        let Selected { base, head, end, .. } = &self.selected;
        if *end == End::Commit {
            return Ok(BTreeSet::new());
        }
        let mut committed = self.git.differing_files(base, head)?;
        let mut uncommitted = BTreeSet::new();
        for file in &change.files {
            let is_committed = committed.remove(&file.path).is_some_and(|[_, blob]| blob == file.blob);
            uncommitted.extend((!is_committed).then(|| file.path.clone()));
            file.old_path.iter().for_each(|old| _ = committed.remove(old));
        }
        // The rest have been committed, and then changed back.
        Ok(uncommitted.into_iter().chain(committed.into_keys()).collect())
    }

    async fn merged(&self, commits: BTreeSet<CommitSha>) -> Result<BTreeSet<CommitSha>, Failure> {
        if commits.is_empty() {
            return Ok(commits);
        }
        let merged = self.git.ancestors_among(&self.selected.base, commits.iter().map(|commit| &**commit))?;
        Ok(merged.into_iter().map(CommitSha::from).collect())
    }

    async fn base_texts(&self, paths: BTreeSet<String>) -> Result<BTreeMap<String, String>, Failure> {
        if paths.is_empty() { Ok(BTreeMap::new()) } else { self.git.texts_at(&self.selected.base, paths) }
    }
}
