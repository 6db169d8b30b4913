//! The changes of a trial: the most recently blamed, and as many others drawn at random.

use std::collections::HashSet;

use gavel_change::Change;
use gavel_ids::digest;
use gavel_local::{Commit, Git};

use super::blame::History;

/// Nobody reviews a larger change line by line, and one could cost more than the rest of the trial.
const MOST_LINES: usize = 2_000;
const MOST_FILES: usize = 100;
/// Ordinary changes are drawn from at least this many times their number.
const POOL_FACTOR: usize = 5;

pub struct Past<'a> {
    pub commit: &'a Commit,
    /// The later commit that reverts or blames it.
    pub fix: Option<&'a Commit>,
    pub change: Change,
}

/// At most `limit` of each kind. The same history gives the same draw, so a trial can be resumed.
pub fn draw<'a>(git: &Git, history: &History<'a>, limit: usize) -> anyhow::Result<Vec<Past<'a>>> {
    let bad = load(git, history.blamed.iter().map(|(commit, fix)| (*commit, Some(*fix))), limit)?;
    // The ordinary ones come from the same period as the bad ones.
    let oldest = bad.iter().map(|past| history.landing(past.commit)).max().unwrap_or(0);
    let involved: HashSet<_> =
        history.blamed.iter().flat_map(|(commit, fix)| [history.landing(commit), history.landing(fix)]).collect();
    let period = history.mainline.iter().enumerate().take(oldest.max(POOL_FACTOR * limit));
    let mut pool: Vec<_> = period.filter(|(place, _)| !involved.contains(place)).map(|(_, commit)| *commit).collect();
    pool.sort_by_cached_key(|commit| digest(&commit.id));
    let ordinary = load(git, pool.into_iter().map(|commit| (commit, None)), limit)?;
    Ok(bad.into_iter().chain(ordinary).collect())
}

fn load<'a>(
    git: &Git,
    candidates: impl Iterator<Item = (&'a Commit, Option<&'a Commit>)>,
    limit: usize,
) -> anyhow::Result<Vec<Past<'a>>> {
    let mut loaded = Vec::new();
    for (commit, fix) in candidates {
        // A first commit has nothing to be compared with, and neither has the oldest of a shallow clone.
        let Some(parent) = commit.parents.first() else { continue };
        let change = git.change(parent, Some(&commit.id))?;
        if (1..=MOST_LINES).contains(&change.changed_lines()) && change.files.len() <= MOST_FILES {
            loaded.push(Past { commit, fix, change });
        }
        if loaded.len() == limit {
            break;
        }
    }
    Ok(loaded)
}
