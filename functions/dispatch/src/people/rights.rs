//! Who may decide. Permission is read from GitHub each time, and an author's word never counts.

use gavel_github::{Permission, Repo};
use gavel_pipeline::Failure;
use gavel_records::{Event, Noticed, Pull, Target};
use gavel_verdict::Act;

use crate::Dispatch;

impl Dispatch {
    /// Why this person may not decide about the pull request, if they may not.
    pub(super) async fn bar(&self, target: &Target, actor: &Act, needs: Permission) -> Result<Option<String>, Failure> {
        let (repo, Some(number), false) = (self.repo(&target.repository), target.number(), actor.operator) else {
            return Ok(None);
        };
        if repo.permission(&actor.who).await? < needs {
            let access = if needs == Permission::Admin { "admin" } else { "write" };
            return Ok(Some(format!("this needs {access} access, which {} does not have", actor.who)));
        }
        let writers = writers(&repo, number).await?;
        let pull = Pull::update(&self.table, target, |pull| pull.contributors.extend(writers.iter().cloned())).await?;
        Ok((!pull.counts(actor))
            .then(|| format!("{} wrote or pushed part of this change, so someone else must decide", actor.who)))
    }
}

/// The lower-case logins of those who wrote or committed a pull request's commits.
pub async fn writers(repo: &Repo, number: u64) -> Result<Vec<String>, Failure> {
    let commits = repo.pull_commits(number).await?.commits;
    let writers = commits.iter().flat_map(|commit| [&commit.author, &commit.committer]).flatten();
    Ok(writers.map(|login| login.to_lowercase()).collect())
}

/// Whether something changed after the command was written, or may have, so that its writer can't have seen it.
pub fn is_unseen(changed: Option<&Noticed>, event: &Event) -> bool {
    changed.is_some_and(|changed| changed.event == event.id || changed.at > event.at)
}
