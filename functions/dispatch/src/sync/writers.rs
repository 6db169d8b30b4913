//! Who wrote which files of a pull request, by its pushes and commits. A writer may not decide about those files.
//!
//! A commit can name anyone as its author, while GitHub vouches for who pushed. So both are counted.

use std::collections::BTreeSet;

use futures::future::try_join_all;
use gavel_github::{Commit, Commits, Repo};
use gavel_ids::digest;
use gavel_pipeline::Failure;
use gavel_records::{Pull, Run};

use crate::Dispatch;

/// Someone with more unread commits than this counts as an author of the whole change.
const MOST_COMMITS: usize = 10;
/// The pull request's record must stay small, so the same goes for someone who has edited more paths than this.
const MOST_PATHS: usize = 100;
const MOST_ATTRIBUTED: usize = 1_000;
const FEW_WRITERS: usize = 3;

/// What some people have written that the pull request's record doesn't have yet.
#[derive(Default)]
pub struct Writers {
    contributions: Vec<Contribution>,
    is_incomplete: bool,
}

/// What one person has written.
pub struct Contribution {
    login: String,
    /// The paths that they edited. `None` if those are not known.
    pub paths: Option<BTreeSet<String>>,
    /// The attribution ids of the commits or the push that this covers.
    pub attribution_ids: Vec<String>,
}

impl Writers {
    pub fn add_to(&self, pull: &mut Pull) {
        self.contributions.iter().for_each(|contribution| contribution.add_to(pull));
        pull.has_unlisted_commits |= self.is_incomplete;
    }
}

impl Contribution {
    pub fn add_to(&self, pull: &mut Pull) {
        let mut edited = pull.edits.remove(&self.login).unwrap_or_default();
        edited.extend(self.paths.iter().flatten().cloned());
        if self.paths.is_none()
            || edited.len() > MOST_PATHS
            || pull.attributed.len() + self.attribution_ids.len() > MOST_ATTRIBUTED
        {
            pull.contributors.insert(self.login.clone());
            return;
        }
        pull.attributed.extend(self.attribution_ids.iter().cloned());
        pull.edits.extend((!edited.is_empty()).then(|| (self.login.clone(), edited)));
    }
}

/// Identifies one person's commit or push in `Pull::attributed`.
pub fn attribution_id(login: &str, sha: &str) -> String {
    digest(&(login, sha))[..16].to_owned()
}

async fn commits_of(repo: &Repo, number: u64, pull: &Pull) -> Result<Commits, Failure> {
    match pull.base_moved {
        true => Ok(repo.commits_ahead(&pull.merge_base, &pull.head).await?.0),
        false => repo.pull_commits(number).await,
    }
}

/// Records whether all the head's commits name the pull request's author. Only the fast track's `authors` needs that,
/// so other policies are spared the call.
pub async fn note_own_commits(repo: &Repo, number: u64, run: &Run, pull: &mut Pull) -> Result<(), Failure> {
    if run.policy.fast_track.iter().any(|entry| entry.authors.is_some()) {
        let listed = commits_of(repo, number, pull).await?;
        let is_own = |commit: &Commit| commit.author.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(&run.author));
        let has_head = listed.commits.iter().any(|commit| commit.sha == run.head);
        let are_own = listed.complete && has_head && listed.commits.iter().all(is_own);
        pull.authors_own_head = are_own.then(|| run.head.clone());
    }
    Ok(())
}

pub fn commits_by<'a>(login: &str, commits: &'a Commits) -> impl Iterator<Item = &'a Commit> {
    let is_theirs = |commit: &&Commit| {
        [&commit.author, &commit.committer].into_iter().flatten().any(|writer| writer.eq_ignore_ascii_case(login))
    };
    commits.commits.iter().filter(is_theirs)
}

/// Turns a permanent failure into `None`. Callers then count the writer as an author of the whole change.
pub fn if_readable<T>(read: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match read {
        Err(failure) if failure.is_permanent() => Ok(None),
        read => read.map(Some),
    }
}

impl Dispatch {
    /// Reads what the pull request's commits say of these people.
    pub(crate) async fn writers(
        &self,
        repo: &Repo,
        number: u64,
        pull: &Pull,
        logins: impl IntoIterator<Item = &String>,
    ) -> Result<Writers, Failure> {
        let mut logins: BTreeSet<_> = logins.into_iter().map(|login| login.to_lowercase()).collect();
        logins.retain(|login| !pull.contributors.contains(login));
        if logins.is_empty() {
            return Ok(Writers::default());
        }
        self.writers_in(repo, pull, logins, &commits_of(repo, number, pull).await?).await
    }

    /// Who else has commits in a pull request, so that its check won't tell them to decide. A command reads the
    /// commits again, so this can be left out when it fails, is costly, or is unlikely to find anyone.
    pub(crate) async fn co_writers(&self, repo: &Repo, live: &gavel_github::Pull, pull: &Pull) -> Writers {
        if live.commits == Some(1) {
            return Writers::default();
        }
        let read = async {
            let commits = commits_of(repo, live.number, pull).await?;
            let authors = commits.commits.iter().filter_map(|commit| Some(commit.author.as_ref()?.to_lowercase()));
            let others: BTreeSet<_> = authors.filter(|login| !pull.contributors.contains(login)).collect();
            let few = if others.len() <= FEW_WRITERS { others } else { BTreeSet::new() };
            self.writers_in(repo, pull, few, &commits).await
        };
        read.await.inspect_err(|failure| tracing::warn!(%failure, "the commits could not be read")).unwrap_or_default()
    }

    async fn writers_in(
        &self,
        repo: &Repo,
        pull: &Pull,
        logins: BTreeSet<String>,
        commits: &Commits,
    ) -> Result<Writers, Failure> {
        let mut contributions = Vec::new();
        for login in logins {
            contributions.push(self.contribution_of(repo, &pull.base_branch, pull, login, commits).await?);
        }
        Ok(Writers { contributions, is_incomplete: !commits.complete })
    }

    pub(crate) async fn contribution_of(
        &self,
        repo: &Repo,
        base: &str,
        pull: &Pull,
        login: String,
        commits: &Commits,
    ) -> Result<Contribution, Failure> {
        let is_new = |commit: &&Commit| !pull.attributed.contains(&attribution_id(&login, &commit.sha));
        let new: Vec<_> = commits_by(&login, commits).filter(is_new).collect();
        let paths = match new.len() {
            0..=MOST_COMMITS => {
                if_readable(try_join_all(new.iter().map(|commit| self.edited_by(repo, base, commit))).await)?
            }
            _ => None,
        };
        let attribution_ids = new.iter().map(|commit| attribution_id(&login, &commit.sha)).collect();
        Ok(Contribution { paths: paths.map(|paths| paths.into_iter().flatten().collect()), attribution_ids, login })
    }

    async fn edited_by(&self, repo: &Repo, base: &str, commit: &Commit) -> Result<BTreeSet<String>, Failure> {
        match &commit.parents[..] {
            [] => Err(Failure::permanent("a first commit has no parent to compare it with")),
            [parent] => repo.differing_paths(&parent.sha, &commit.sha).await,
            [first, ..] => Ok(repo.edited(base, &first.sha, &commit.sha, &self.table).await?.paths),
        }
    }
}
