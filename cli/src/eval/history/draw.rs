//! The changes of a trial: the most recently blamed that can be scored, and as many others drawn at random.
//! The same history gives the same draw, so a trial can be resumed.

use std::collections::BTreeSet;
use std::sync::Arc;

use gavel_change::{Change, FileChange, Side, is_light, is_prose, is_test};
use gavel_ids::digest;
use gavel_local::{Commit, SqliteStore};
use gavel_pipeline::{SystemClock, Table};
use gavel_plan::{Estimate, Forecast};
use gavel_verdict::Reading;

use super::blame::{Blamed, History};
use crate::eval::past_runs::PastRuns;
use crate::stages::Stages;

/// Nobody reviews a larger change line by line, and one could cost more than the rest of the trial.
const MOST_LINES: usize = 2_000;
const MOST_FILES: usize = 100;
/// Ordinary changes are drawn from at least this many times their number.
const POOL_FACTOR: usize = 5;

/// Paths and line numbers.
type Lines = BTreeSet<(String, u32)>;

pub struct Past<'a> {
    pub commit: &'a Commit,
    /// `None` for an ordinary change.
    pub fix: Option<Fix<'a>>,
    pub change: Change,
    pub estimate: Estimate,
}

pub struct Fix<'a> {
    pub commit: &'a Commit,
    /// The lines of source that it edits in the blamed change's hunks, as that change numbers them. Never empty.
    pub lines: Lines,
}

pub struct Draw<'a> {
    pub changes: Vec<Past<'a>>,
    /// How many blamed changes were passed over.
    pub unscorable: usize,
}

pub struct Drawer<'a> {
    pub runs: &'a PastRuns,
    pub stages: &'a Stages,
}

impl Drawer<'_> {
    /// At most `limit` of each kind.
    pub async fn draw<'a>(&self, history: &History<'a>, limit: usize) -> anyhow::Result<Draw<'a>> {
        let (mut bad, mut unscorable) = (Vec::new(), 0);
        for blamed in &history.blamed {
            match self.bad(blamed).await? {
                Some(past) => bad.push(past),
                None => unscorable += 1,
            }
            if bad.len() == limit {
                break;
            }
        }
        // The ordinary ones come from the same period as the bad ones.
        let oldest = bad.iter().map(|past| history.landing(past.commit)).max().unwrap_or(0);
        let period = history.mainline.iter().enumerate().take(oldest.max(POOL_FACTOR * limit));
        let mut pool = Vec::from_iter(period.filter(|(place, _)| !history.involved.contains(place)));
        pool.sort_by_cached_key(|(_, commit)| digest(&commit.id));
        let mut ordinary = Vec::new();
        for (_, commit) in pool {
            if let Some(change) = self.change(commit)? {
                ordinary.push(Past { commit, fix: None, change, estimate: self.forecast(commit).await?.estimate });
            }
            if ordinary.len() == limit {
                break;
            }
        }
        Ok(Draw { changes: bad.into_iter().chain(ordinary).collect(), unscorable })
    }

    /// `None` unless a fix edits source that a reviewer would be shown, since no finding could be at any other fix.
    async fn bad<'a>(&self, blamed: &Blamed<'a>) -> anyhow::Result<Option<Past<'a>>> {
        let Some(change) = self.change(blamed.commit)? else { return Ok(None) };
        let Forecast { plan, estimate, .. } = self.forecast(blamed.commit).await?;
        let routed = plan.parts.iter().filter(|part| matches!(part.reading, Reading::Routed(_)));
        let shown: BTreeSet<_> = routed.filter_map(|part| part.names.first()).collect();
        let files = Vec::from_iter(change.files.iter().filter(|file| is_source(file) && shown.contains(&file.path)));
        for fix in blamed.fixes.iter().filter(|_| !files.is_empty()) {
            let mut lines = self.edited_lines(blamed.commit, &files, fix)?;
            lines.retain(|(path, line)| files.iter().any(|file| file.path == *path && is_in_hunk(file, *line)));
            if !lines.is_empty() {
                return Ok(Some(Past {
                    commit: blamed.commit,
                    fix: Some(Fix { commit: fix, lines }),
                    change,
                    estimate,
                }));
            }
        }
        Ok(None)
    }

    /// The lines of source that `fix` edits, as `commit` numbers them. `files` are those of `commit`.
    fn edited_lines(&self, commit: &Commit, files: &[&FileChange], fix: &Commit) -> anyhow::Result<Lines> {
        let Some(Change { files: mut edits, .. }) = self.change(fix)? else { return Ok(Lines::new()) };
        edits.retain(is_source);
        let paths = Vec::from_iter(files.iter().map(|file| file.path.clone()));
        Ok(self.runs.git.edited_lines(&edits, &fix.parents[0], &commit.id, &paths)?)
    }

    /// `None` if it is empty or too large, or has no parent, as the oldest commit of a shallow clone has none.
    fn change(&self, commit: &Commit) -> anyhow::Result<Option<Change>> {
        let Some(parent) = commit.parents.first() else { return Ok(None) };
        let change = self.runs.git.change(parent, Some(&commit.id))?;
        Ok(Some(change).filter(|it| (1..=MOST_LINES).contains(&it.changed_lines()) && it.files.len() <= MOST_FILES))
    }

    async fn forecast(&self, commit: &Commit) -> anyhow::Result<Forecast> {
        let (run, source) = self.runs.between(&commit.parents[0], &commit.id).await?;
        let table = Table::new(Arc::new(SqliteStore::in_memory()?), Arc::new(SystemClock));
        Ok(self.stages.forecast(&table, run, source).await?)
    }
}

/// Hidden paths such as `.github/` set up tools, and what goes wrong with those is seldom to be seen in the diff.
fn is_source(FileChange { path, .. }: &FileChange) -> bool {
    !(is_test(path) || is_prose(path) || is_light(path) || path.starts_with('.'))
}

fn is_in_hunk(file: &FileChange, number: u32) -> bool {
    let mut lines = file.hunks().iter().flat_map(|hunk| hunk.numbered());
    lines.any(|(_, new, line)| new == number && line.is_on(Side::New))
}
